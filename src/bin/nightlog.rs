//! Appends to the night's log.

fn main() -> std::process::ExitCode {
    nightkit_nightlog::main()
}
