//! Downloads from a hub on loopback that misbehaves on cue.

mod damage;

use std::collections::VecDeque;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, OnceLock};

use folkways_core::Progress;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::*;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const MODEL: &str = "owner/name";
const FILE: &str = "onnx/model.onnx";
const SIZE: usize = 40_000;

fn content() -> Vec<u8> {
    (0..SIZE).map(|index| (index % 251) as u8).collect()
}

/// What `git hash-object` prints for the content.
const GIT_ID: &str = "724e5849ac209a250355dfa0a1723efa40087426";
/// A mirror does not name the commit when it has no such file.
const MIRROR_GAP: &str = "gap.json";

/// How the server answers one GET.
#[derive(Clone, Copy, PartialEq)]
enum Cue {
    Whole,
    Busy,
    /// It asks for a wait of one second.
    RateLimited,
    CutAfter(usize),
    StallAfter(usize),
    Corrupt,
    IgnoreRange,
    /// From now on it hangs up on every request.
    Down,
}

#[derive(Clone)]
struct Server {
    url: String,
    cues: Arc<Mutex<VecDeque<Cue>>>,
    requests: Arc<Mutex<Vec<String>>>,
    redirect_to: Option<String>,
    etag: String,
}

impl Server {
    fn start(cues: &[Cue], redirect_to: Option<&Server>) -> Self {
        Self::with_etag(cues, redirect_to, &hex::encode(Sha256::digest(content())))
    }

    fn with_etag(cues: &[Cue], redirect_to: Option<&Server>, etag: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            cues: Arc::new(Mutex::new(cues.iter().copied().collect())),
            requests: Arc::default(),
            etag: etag.to_owned(),
            redirect_to: redirect_to.map(|other| other.url.clone()),
        };
        let serving = server.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let serving = serving.clone();
                std::thread::spawn(move || serving.answer(stream));
            }
        });
        server
    }

    fn answer(&self, mut stream: TcpStream) -> std::io::Result<()> {
        let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let request = lines.collect::<Vec<_>>().join("\n");
        self.requests.lock().unwrap().push(request.clone());
        if self.cues.lock().unwrap().front() == Some(&Cue::Down) {
            return Ok(());
        }
        if request.contains(MIRROR_GAP) {
            return write!(stream, "HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n");
        }
        let mut head = |status: &str, headers: String| {
            write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\nx-repo-commit: {COMMIT}\r\n{headers}\r\n")
        };
        if !request.contains(FILE) {
            return head("404 Not Found", String::new());
        }
        if let Some(other) = &self.redirect_to {
            let linked = format!("x-linked-etag: \"{}\"\r\nx-linked-size: {SIZE}\r\n", self.etag);
            return head("302 Found", format!("location: {other}/{FILE}\r\ncontent-length: 0\r\n{linked}"));
        }
        if request.starts_with("HEAD") {
            return head("200 OK", format!("etag: \"{}\"\r\ncontent-length: {SIZE}\r\n", self.etag));
        }
        let cue = self.cues.lock().unwrap().pop_front().unwrap_or(Cue::Whole);
        let range = request.lines().find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-'));
        let start = range.filter(|_| cue != Cue::IgnoreRange).map_or(0, |start| start.parse().unwrap());
        let length = format!("content-length: {}\r\n", SIZE - start);
        match (cue, start) {
            (Cue::Busy, _) => return head("503 Service Unavailable", String::new()),
            (Cue::RateLimited, _) => return head("429 Too Many", "ratelimit: \"files\";r=0;t=1\r\n".into()),
            (_, 0) => head("200 OK", length)?,
            _ => head("206 Partial Content", format!("{length}content-range: bytes {start}-{}/{SIZE}\r\n", SIZE - 1))?,
        }
        let mut body = content().split_off(start);
        match cue {
            Cue::CutAfter(bytes) | Cue::StallAfter(bytes) => body.truncate(bytes),
            Cue::Corrupt => body[7] ^= 1,
            _ => {}
        }
        stream.write_all(&body)?;
        if matches!(cue, Cue::StallAfter(_)) {
            stream.read_to_end(&mut Vec::new())?;
        }
        Ok(())
    }

    fn count(&self, text: &str) -> usize {
        self.requests.lock().unwrap().iter().filter(|request| request.contains(text)).count()
    }

    fn hub(&self) -> (Hub, TempDir) {
        let folder = TempDir::new().unwrap();
        let hub = Hub {
            endpoint: self.url.clone(),
            cache: folder.path().to_owned(),
            checksums: ChecksumCache::in_cache(folder.path()),
            token: Some("made-up-token".into()),
            offline: false,
            stall_timeout: STALL_TIMEOUT,
            first_backoff: Duration::from_millis(1),
        };
        (hub, folder)
    }
}

fn fetch(hub: &Hub) -> Result<Vec<u8>, ModelError> {
    hub.file(MODEL, FILE, &Control::default()).map(|path| fs::read(path).unwrap())
}

#[test]
fn a_download_lands_in_the_shared_layout_and_needs_no_network_again() {
    let server = Server::start(&[], None);
    let (hub, folder) = server.hub();
    assert_eq!(fetch(&hub).unwrap(), content());
    let root = folder.path().join("models--owner--name");
    assert_eq!(fs::read_to_string(root.join("refs/main")).unwrap(), COMMIT);
    assert_eq!(fs::read(root.join("snapshots").join(COMMIT).join(FILE)).unwrap(), content());
    assert_eq!(fetch(&hub).unwrap(), content());
    assert_eq!(server.count("HTTP/1.1"), 2);
}

#[test]
fn the_token_does_not_follow_a_redirect_to_another_server() {
    let storage = Server::start(&[], None);
    let server = Server::start(&[], Some(&storage));
    assert_eq!(fetch(&server.hub().0).unwrap(), content());
    assert_eq!((server.count("made-up-token"), storage.count("GET"), storage.count("made-up-token")), (2, 1, 0));
}

#[test]
fn a_connection_that_keeps_dropping_is_resumed_for_as_long_as_it_gains() {
    let server = Server::start(&[[Cue::Busy].as_slice(), &[Cue::CutAfter(1000); 7]].concat(), None);
    assert_eq!(fetch(&server.hub().0).unwrap(), content());
    assert_eq!(server.count("range: bytes=7000-"), 1);
}

/// Load can only lengthen the wait, so a least time is safe to assert.
#[test]
fn a_stated_wait_is_kept() {
    let (server, started) = (Server::start(&[Cue::RateLimited], None), std::time::Instant::now());
    assert_eq!(fetch(&server.hub().0).unwrap(), content());
    assert!(started.elapsed() >= Duration::from_secs(1) && server.count("GET") == 2);
}

#[test]
fn a_default_model_is_fetched_at_its_pinned_commit() {
    let (server, (model, commit)) = (Server::start(&[], None), PINNED[0]);
    let (hub, _folder) = server.hub();
    hub.file(model, FILE, &Control::default()).unwrap();
    assert!(server.count(&format!("/{commit}/{FILE}")) > 0 && server.count("/main/") == 0);
}

#[test]
fn a_server_that_ignores_ranges_starts_the_file_again() {
    let server = Server::start(&[Cue::CutAfter(1000), Cue::IgnoreRange], None);
    assert_eq!(fetch(&server.hub().0).unwrap(), content());
    assert_eq!(server.count("GET"), 2);
}

#[test]
fn a_stall_times_out_and_resumes() {
    let server = Server::start(&[Cue::StallAfter(1000)], None);
    let (hub, _folder) = server.hub();
    assert_eq!(fetch(&Hub { stall_timeout: Duration::from_secs(1), ..hub }).unwrap(), content());
    assert_eq!(server.count("range: bytes=1000-"), 1);
}

#[test]
fn a_cancelled_download_continues_in_the_next_run() {
    let server = Server::start(&[Cue::StallAfter(1000)], None);
    let (hub, _folder) = server.hub();
    let slot = Arc::new(OnceLock::<Control>::new());
    let observed = Arc::clone(&slot);
    let control = slot.get_or_init(|| {
        Control::new(move |event| {
            if matches!(event, Progress::Advanced { .. }) {
                observed.get().unwrap().cancel();
            }
        })
    });
    assert!(matches!(hub.file(MODEL, FILE, control), Err(ModelError::Cancelled(_))));
    assert_eq!(fetch(&hub).unwrap(), content());
    assert_eq!(server.count("range: bytes="), 1);
}

#[test]
fn fetching_at_once_downloads_once() {
    let server = Server::start(&[], None);
    let (hub, _folder) = server.hub();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(fetch(&hub).unwrap(), content()));
        }
    });
    assert_eq!(server.count("GET"), 1);
}

#[test]
fn a_missing_file_is_asked_for_once_at_the_cached_commit() {
    let server = Server::start(&[], None);
    let (hub, _folder) = server.hub();
    fetch(&hub).unwrap();
    for _ in 0..2 {
        assert!(matches!(hub.file(MODEL, "absent.json", &Control::default()), Err(ModelError::NotOnHub { .. })));
    }
    assert_eq!((server.count("absent.json"), server.count(&format!("{COMMIT}/absent.json"))), (1, 1));
}

#[test]
fn folders_bad_names_and_offline_mode_send_nothing() {
    let server = Server::start(&[], None);
    let (hub, folder) = server.hub();
    let file = |model: &str, file| hub.file(model, file, &Control::default());
    assert!(matches!(file(folder.path().to_str().unwrap(), FILE), Err(ModelError::NotInFolder { .. })));
    for (model, name) in [("./no-such-folder", FILE), ("a/b/c", FILE), ("", FILE), (MODEL, "../outside")] {
        assert!(matches!(file(model, name), Err(ModelError::Unsupported { .. })), "{model} {name}");
    }
    assert!(matches!(fetch(&Hub { offline: true, ..hub }), Err(ModelError::Offline { .. })));
    assert_eq!(server.count("HTTP"), 0);
}

#[test]
fn variables_are_read_as_the_python_client_reads_them() {
    let with = |set: &[(&str, &str)]| {
        Hub::from_variables(|name| set.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned()))
    };
    assert_eq!(with(&[("XDG_CACHE_HOME", "x")]).cache, Path::new("x/huggingface/hub"));
    assert_eq!(with(&[("HF_HOME", "h"), ("HF_HUB_CACHE", "")]).cache, Path::new("h/hub"));
    assert_eq!(with(&[("HF_HOME", "h"), ("HF_HUB_CACHE", "c")]).cache, Path::new("c"));
    let home = TempDir::new().unwrap();
    fs::write(home.path().join("token"), "stored-login\n").unwrap();
    let token = |more| with(&[("HF_HOME", home.path().to_str().unwrap()), more]).token.unwrap();
    assert_eq!(secrecy::ExposeSecret::expose_secret(&token(("HF_TOKEN", ""))), "stored-login");
    assert_eq!(secrecy::ExposeSecret::expose_secret(&token(("HF_TOKEN", "given"))), "given");
    assert!(with(&[("HF_HUB_OFFLINE", "True")]).offline && !with(&[("HF_HUB_OFFLINE", "0")]).offline);
}
