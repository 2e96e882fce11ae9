//! Carries the work from one episode to the next.

fn main() -> std::process::ExitCode {
    nightkit_handoff::main()
}
