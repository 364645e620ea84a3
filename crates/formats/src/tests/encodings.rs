//! Encodings, line ends, binary files and size limits.

use encoding_rs::{BIG5, EUC_KR, GB18030, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252, WINDOWS_1254};

use super::super::decode::BLOCK_BYTES;
use super::super::read_text;
use super::*;

fn text(bytes: impl AsRef<[u8]>) -> Result<String, InputError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read_text(file.path())
}

fn lines(bytes: impl AsRef<[u8]>) -> Result<Vec<String>, InputError> {
    let mut source = source(bytes);
    std::iter::from_fn(|| source.next_line().transpose()).map(|line| Ok(line?.text)).collect()
}

#[test]
fn every_encoding_and_line_end_gives_the_same_text() {
    let clean = "Côte d’Ivoire\n„Fuß“ – 5 €, 20 °C\n«\u{a0}café\u{a0}» tradição\n";
    for ending in ["\n", "\r\n", "\r"] {
        let plain = clean.replace('\n', ending);
        let marked = format!("\u{feff}{plain}");
        assert_eq!(text(WINDOWS_1252.encode(&plain).0).unwrap(), clean);
        assert_eq!(text(&plain).unwrap(), clean);
        assert_eq!(text(&marked).unwrap(), clean);
        assert_eq!(text(utf16(&marked, u16::to_le_bytes)).unwrap(), clean);
        assert_eq!(text(utf16(&marked, u16::to_be_bytes)).unwrap(), clean);
    }
}

#[test]
fn a_block_border_may_fall_anywhere() {
    for short in 0..12 {
        let padding = "a".repeat(BLOCK_BYTES - short);
        assert_eq!(text(format!("{padding}🍵\r\n茶\r\né")).unwrap(), format!("{padding}🍵\n茶\né"));
        let padding = &padding[BLOCK_BYTES / 2..];
        assert_eq!(
            text(utf16(&format!("\u{feff}{padding}🍵\r\né"), u16::to_le_bytes)).unwrap(),
            format!("{padding}🍵\né")
        );
    }
}

#[test]
fn windows_1252_may_first_show_late_in_a_file() {
    let bytes = ["tea\n".repeat(BLOCK_BYTES).as_bytes(), b"caf\xe9\n"].concat();
    assert_eq!(lines(bytes).unwrap().last().unwrap(), "café");
}

const CHINESE: &str = "春节的时候，长辈会给孩子发红包。\n客人不应该把筷子插在米饭里。\n";

#[test]
fn the_code_pages_of_other_languages_are_read() {
    for (encoding, clean) in [
        (GB18030, CHINESE),
        (BIG5, "過年的時候，長輩會給孩子發紅包。\n客人不應該把筷子插在米飯裡。\n"),
        (SHIFT_JIS, "レストランでチップを渡す習慣はありません。\n玄関で靴を脱ぎます。\n"),
        (EUC_KR, "어른에게는 두 손으로 술을 따릅니다.\n집에 들어갈 때 신발을 벗습니다.\n"),
        (WINDOWS_1250, "čaj a pivo v české hospodě\n"),
        (WINDOWS_1254, "düğün ve kına gecesi\n"),
        (WINDOWS_1251, "Гости снимают обувь в прихожей.\nЧётное число цветов не дарят.\n"),
    ] {
        assert_eq!(text(encoding.encode(&clean.replace('\n', "\r\n")).0).unwrap(), clean, "{}", encoding.name());
    }
}

#[test]
fn a_block_border_may_fall_inside_a_legacy_character() {
    for shift in 0..7 {
        let clean = CHINESE.to_owned() + &"a".repeat(BLOCK_BYTES - GB18030.encode(CHINESE).0.len() - shift) + "🍵茶";
        assert_eq!(text(GB18030.encode(&clean).0).unwrap(), clean);
    }
}

#[test]
fn a_scanning_error_does_not_hide_the_encoding() {
    let clean = "Où est passé le garçon ?\nIL EST MARlÉ DEPUIS L'ÉTÉ.\nÇa m'étonne, à son âge.\n";
    assert_eq!(text(WINDOWS_1252.encode(clean).0).unwrap(), clean);
}

#[test]
fn invalid_bytes_are_refused_at_their_line_and_never_replaced() {
    let late = ["café\n".repeat(BLOCK_BYTES).as_bytes(), b"caf\xe9\n"].concat();
    assert_refused(lines(late), &format!("in:{}: the text is not valid UTF-8", BLOCK_BYTES + 1));
    assert_refused(lines(b"\xef\xbb\xbftea\ncaf\xe9\n"), "in:2: the text is not valid UTF-8");
    assert_refused(lines(b"caf\xc3\xa9\ncaf\xc3"), "in:2: the text is not valid UTF-8");
    assert_refused(lines(b"\xff\xfea\0\n\0b"), "in:2: the text is not valid UTF-16LE");
    assert_eq!(text("as saved: \u{fffd}").unwrap(), "as saved: \u{fffd}");
}

#[test]
fn binary_files_are_refused() {
    assert_refused(lines(b"tea\nrice\0\nbread\n"), "in:2: a NUL byte");
    assert_refused(lines(b"\x1f\x8b\x08\0"), "in:1: a NUL byte");
    assert_refused(lines(utf16("tea\n", u16::to_le_bytes)), "in:1: a NUL byte");
}

#[test]
fn limits_are_stated() {
    let endless = vec![b'a'; 17 << 20];
    assert_refused(lines(&endless), "in:1: the line is over 16 MiB");
    assert!(text(&endless).unwrap_err().to_string().contains("over the limit of 16 MiB"));
    assert!(text("\n".repeat(2_000_001)).unwrap_err().to_string().contains("over the limit of 2000000 lines"));
}

#[test]
fn a_missing_file_and_a_folder_are_named() {
    assert_refused(read_text(Path::new("absent.txt")), "absent.txt: no such file");
    assert_refused(read_text(Path::new(".")), ".: this is a folder");
}

#[cfg(unix)]
#[test]
fn a_pipe_is_read() {
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let (reader, mut writer) = std::io::pipe().unwrap();
    let feeder = std::thread::spawn(move || writer.write_all("tea\r\n".repeat(50_000).as_bytes()));
    let path = format!("/dev/fd/{}", reader.as_raw_fd());
    assert_eq!(read_text(Path::new(&path)).unwrap(), "tea\n".repeat(50_000));
    feeder.join().unwrap().unwrap();
}
