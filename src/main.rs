//! The `folkways` command.

fn main() -> std::process::ExitCode {
    folkways::unstable::command()
}
