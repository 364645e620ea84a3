//! Looks for time that grows faster than the input, by repeating a piece of it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

const SHORT_BYTES: usize = 2 << 10;
const FACTOR: u32 = 8;
/// Linear time grows 8 times, and quadratic time 64 times.
const MOST_GROWTH: u32 = 30;
const NOTICEABLE: Duration = Duration::from_millis(2);

pub fn check(target: fn(&[u8]), bytes: &[u8]) {
    if bytes.is_empty() {
        return;
    }
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    let hash = hasher.finish() as usize;
    let (head, rest) = bytes.split_at(hash % bytes.len());
    let (piece, tail) = rest.split_at(rest.len().min(1 + (hash >> 32) % (1 << ((hash >> 48) % 7))));
    let time = |size: usize| {
        let input = [head, &piece.repeat(size / piece.len()), tail].concat();
        let started = cpu_time();
        target(&input);
        cpu_time() - started
    };
    // One ratio may be high by chance, but not all of them.
    let is_steep = [1, 2, 3].into_iter().all(|scale| {
        let long = time(scale * SHORT_BYTES * FACTOR as usize);
        long > NOTICEABLE && long > time(scale * SHORT_BYTES) * MOST_GROWTH
    });
    let [head, piece, tail] = [head, piece, tail].map(String::from_utf8_lossy);
    assert!(!is_steep, "time grows steeply with {piece:?}, repeated between {head:?} and {tail:?}");
}

fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &raw mut time) }, 0);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
