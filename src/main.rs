//! The `folkways` command.

/// A large dataset is millions of short strings, on which the system's allocator takes a fifth of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    folkways::cli::main(std::env::args_os()).into()
}
