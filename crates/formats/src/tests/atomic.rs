//! The atomic writer.

use std::{fs, io};

use super::super::write_atomically;
use super::*;

fn write(path: &Path, text: &str) -> io::Result<()> {
    write_atomically(path, |output| output.write_all(text.as_bytes()))
}

#[test]
fn a_failure_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/folder/out.txt");
    write(&path, "old").unwrap();
    let result: io::Result<()> = write_atomically(&path, |output| {
        output.write_all(&vec![b'x'; 1 << 20])?;
        Err(io::Error::other("stopped"))
    });
    assert_eq!(result.unwrap_err().to_string(), "stopped");
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn a_folder_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let expected = format!("cannot write {}: it is a folder. Name a file in it.", folder.path().display());
    assert_eq!(write(folder.path(), "new").unwrap_err().to_string(), expected);
}

#[cfg(unix)]
mod unix {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn permissions_are_ordinary_or_kept_and_links_stay() {
        let folder = tempfile::tempdir().unwrap();
        let [plain, target, link] = ["plain", "target", "link"].map(|name| folder.path().join(name));
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        fs::write(&plain, "").unwrap();
        write(&target, "old").unwrap();
        assert_eq!(mode(&target), mode(&plain));

        fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
        symlink("target", &link).unwrap();
        write(&link, "new").unwrap();
        assert!(link.is_symlink());
        assert_eq!((fs::read_to_string(&target).unwrap().as_str(), mode(&target)), ("new", 0o640));
    }

    #[test]
    fn a_pipe_is_written_directly() {
        let (reader, writer) = io::pipe().unwrap();
        write(Path::new(&format!("/dev/fd/{}", writer.as_raw_fd())), "new").unwrap();
        drop(writer);
        assert_eq!(io::read_to_string(reader).unwrap(), "new");
    }

    #[test]
    fn a_redirected_descriptor_is_not_replaced() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        io::Write::write_all(&mut file, b"old ").unwrap();
        write(Path::new(&format!("/dev/fd/{}", file.as_raw_fd())), "new").unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "old new");
    }
}
