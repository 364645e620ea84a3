//! The executable that `fuzz/run` builds and starts.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| folkways_fuzz::run(bytes));
