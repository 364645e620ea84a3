//! A dataset to explore, a running server, and requests that are written byte for byte.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::support::crawling::{PRICED, wait_until};
use crate::support::*;

/// Ends an attribute, a text area and a title, and then tries to run.
pub const MARKUP: &str = r#""></textarea></title><img src=x onerror=alert(1)><b>&amp;x"#;
pub const NO_TIPS: &str = "Tipping is not customary in restaurants.";
pub const TIPS: &str = "Tipping is customary in restaurants.";
pub const STEREOTYPE: &str = "They are all lazy about tea.";
pub const CRAWLED: &str = "Mint tea is poured from a height for guests.";
pub const CLAIMS: u64 = 11;

/// One crawled claim, and imported ones with a conflict, scores, a flag, markup and other scripts.
pub fn dataset() -> Scratch {
    let scratch = Scratch::new();
    let rows = [["tea", "Morocco", CRAWLED], ["tea", "some countries", "Tea is drunk with milk."]];
    let service = Service::new(move |_| says(assertions(&rows)));
    scratch.write("concepts.txt", "tea").crawl_once(&service, PRICED).exits(0);
    scratch.run("consolidate --judge none --summarizer medoid").exits(0);
    let claim = |concept: &str, culture: &str, text: &str, freq: u64, more: Value| {
        let mut claim = json!({"concept": concept, "culture": culture, "assertion": text, "freq": freq});
        claim["cluster"] = json!([claim]);
        claim.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        claim.to_string()
    };
    let scored = |score: f64| json!({"verifier": "checker", "correctness": score, "explanation": MARKUP});
    let claims = [
        claim("tipping", "Japan", NO_TIPS, 9, json!({"id": "a", "conflicts": ["b"], "scores": scored(0.9)})),
        claim("tipping", "Japan", TIPS, 1, json!({"id": "b", "conflicts": ["a"], "scores": scored(0.2)})),
        claim("tipping", "Mexico", "Waiters expect a tenth of the bill.", 5, json!({"models": ["m1", "m2"]})),
        claim("dialect", "Osaka", "Shopkeepers say ookini for thanks.", 2, json!({})),
        claim("tea", "Japan", "Green tea is served free with meals.", 4, json!({})),
        claim("tea", "Mexico", STEREOTYPE, 1, json!({"flags": ["stereotype"]})),
        claim("红包", "China", "春节时长辈给孩子发红包。", 3, json!({})),
        claim("الضيافة", "Egypt", "يقدم الشاي للضيوف عند وصولهم.", 3, json!({})),
        claim("fasting", "Islam", "Adults fast from dawn to sunset in Ramadan.", 6, json!({})),
        claim(MARKUP, &format!("Zork {MARKUP}"), &format!("Markup {MARKUP}"), 1, json!({})),
    ];
    scratch.write("claims.jsonl", claims.join("\n")).run("import claims.jsonl").exits(0);
    scratch
}

pub struct Server {
    child: Option<Child>,
    /// As it was printed.
    pub link: String,
    pub address: String,
}

pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Server {
    pub fn start(scratch: &Scratch, flags: &str) -> Self {
        Self::of(&mut Self::command(scratch, flags))
    }

    pub fn command(scratch: &Scratch, flags: &str) -> Command {
        let mut command = scratch.command(&format!("serve --port 0 {flags}"));
        command.env_remove("FOLKWAYS_TOKEN");
        command
    }

    pub fn of(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut link = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut link).unwrap();
        let Some(address) = link.split('/').nth(2).map(str::to_owned) else {
            panic!("it did not start: {}", Ran::from(child.wait_with_output().unwrap()).stderr)
        };
        Self { child: Some(child), link: link.trim().into(), address }
    }

    /// `request` is a method and a path. A `Host` among `headers` replaces the true one.
    pub fn ask(&self, request: &str, headers: &[&str], body: &str) -> Answer {
        let own = format!("Host: {}", self.address);
        let host = (!headers.iter().any(|header| header.starts_with("Host:"))).then_some(own.as_str());
        let headers = String::from_iter(host.iter().chain(headers).map(|header| format!("{header}\r\n")));
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let length = body.len();
        // A server that refuses early may close before it has read all, or before we have.
        let _ = write!(
            stream,
            "{request} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        let mut bytes = Vec::new();
        let _ = stream.read_to_end(&mut bytes);
        let text = String::from_utf8(bytes).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Answer { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    pub fn get(&self, path: &str) -> Answer {
        self.ask(&format!("GET {path}"), &[], "")
    }

    #[track_caller]
    pub fn json(&self, path: &str) -> Value {
        self.get(path).is(200).json()
    }

    pub fn give(&self, verdict: Value) -> Answer {
        self.ask("POST /api/verdicts", &["Content-Type: application/json"], &verdict.to_string())
    }

    /// The sentences that a search finds.
    #[track_caller]
    pub fn found(&self, query: &str) -> Vec<String> {
        texts(&self.json(&format!("/api/search?{query}"))["hits"], "assertion")
    }

    pub fn id_of(&self, sentence: &str) -> String {
        let all = self.json("/api/search?all=true");
        let hit = all["hits"].as_array().unwrap().iter().find(|hit| hit["assertion"] == sentence);
        hit.unwrap()["id"].as_str().unwrap().into()
    }

    pub fn wait_for_meaning(&self) {
        wait_until(|| self.json("/api/search?q=tea")["method"] == "meaning");
    }

    pub fn interrupt(mut self) -> Ran {
        let child = self.child.take().unwrap();
        // SAFETY: the id is that of our own child, which has not been waited for.
        assert_eq!(unsafe { libc::kill(child.id().cast_signed(), libc::SIGINT) }, 0);
        child.wait_with_output().unwrap().into()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

impl Answer {
    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.body);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.body.contains(words), "no {words:?} in: {}", self.body);
        self
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

/// One text field of each item of a list.
pub fn texts(list: &Value, field: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap().to_owned()).collect()
}

/// A scratch folder whose dataset is a folder with nothing in it.
pub fn empty() -> Scratch {
    let scratch = Scratch::new();
    std::fs::create_dir_all(scratch.path("outputs/default")).unwrap();
    scratch
}
