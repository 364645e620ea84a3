//! Files that are damaged on their way or in the cache, and a network that is lost after the first use.

use std::time::SystemTime;

use super::*;

fn checksums() -> [String; 3] {
    [hex::encode(Sha256::digest(content())), GIT_ID.to_owned(), hex::encode(sha1::Sha1::digest(content()))]
}

fn cached(hub: &Hub) -> PathBuf {
    hub.file(MODEL, FILE, &Control::default()).unwrap()
}

fn damage(path: &Path, change: fn(&mut Vec<u8>)) {
    let mut bytes = content();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
    // The clock may not have moved since the download.
    fs::File::options().write(true).open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
}

#[test]
fn a_corrupt_download_is_never_kept() {
    for checksum in checksums() {
        let server = Server::with_etag(&[Cue::Corrupt; 5], None, &checksum);
        let (hub, folder) = server.hub();
        assert!(fetch(&hub).unwrap_err().to_string().contains("checksum"));
        assert_eq!(fs::read_dir(folder.path().join("models--owner--name/blobs")).unwrap().count(), 0);
        assert_eq!(fetch(&hub).unwrap(), content());
    }
}

#[test]
fn a_damaged_beginning_is_not_resumed_into_a_file() {
    for beginning in [vec![7; 1000], vec![7; SIZE], vec![7; SIZE + 1]] {
        let server = Server::start(&[], None);
        let (hub, _folder) = server.hub();
        let partial = RepositoryCache::new(&hub.cache, MODEL, None).partial_blob(&server.etag);
        cache::open_for_append(&partial).unwrap().write_all(&beginning).unwrap();
        assert_eq!(fetch(&hub).unwrap(), content());
    }
}

#[test]
fn a_file_that_is_damaged_in_the_cache_is_fetched_again() {
    let changes: [fn(&mut Vec<u8>); 3] = [|bytes| bytes[9] ^= 1, |bytes| bytes.truncate(9), Vec::clear];
    for (checksum, change) in checksums().iter().flat_map(|checksum| changes.map(|change| (checksum, change))) {
        for has_entry in [true, false] {
            let server = Server::with_etag(&[], None, checksum);
            let (hub, folder) = server.hub();
            damage(&cached(&hub), change);
            if !has_entry {
                fs::remove_dir_all(folder.path().join("checked")).unwrap();
            }
            assert_eq!([fetch(&hub).unwrap(), fetch(&hub).unwrap()], [content(), content()]);
            assert_eq!(server.count("GET"), 2);
        }
    }
}

#[test]
fn a_file_with_no_link_or_no_checksum_is_still_not_trusted_when_cut_short() {
    for etag in [GIT_ID, "a-mirror-of-its-own"] {
        let server = Server::with_etag(&[], None, etag);
        let (hub, _folder) = server.hub();
        let path = cached(&hub);
        fs::remove_file(&path).unwrap();
        damage(&path, |bytes| bytes.truncate(9));
        assert_eq!(fetch(&hub).unwrap(), content());
    }
}

#[test]
fn offline_a_copied_cache_works_and_a_damaged_file_is_named() {
    let server = Server::start(&[], None);
    let (hub, _folder) = server.hub();
    let path = cached(&hub);
    let hub = Hub { offline: true, ..hub };
    damage(&path, |_| {});
    assert_eq!(fetch(&hub).unwrap(), content());
    damage(&path, |bytes| bytes.truncate(9));
    let message = fetch(&hub).unwrap_err().to_string();
    assert!(message.contains("model.onnx is damaged. Unset HF_HUB_OFFLINE"), "{message}");
}

#[test]
fn a_file_that_a_mirror_lacks_does_not_need_the_network_again() {
    let server = Server::start(&[Cue::Whole], None);
    let (hub, _folder) = server.hub();
    let file = |name| hub.file(MODEL, name, &Control::default());
    assert!(matches!(file(MIRROR_GAP), Err(ModelError::NotOnHub { .. })));
    cached(&hub);
    server.cues.lock().unwrap().push_back(Cue::Down);
    assert!(matches!(file(MIRROR_GAP), Err(ModelError::NotOnHub { .. })));
    assert_eq!(server.count(MIRROR_GAP), 2, "it is not asked for with retries");
    assert!(matches!(file("never-asked.json"), Err(ModelError::Download { .. })));
}
