//! Says whether the loop may go on.

fn main() -> std::process::ExitCode {
    nightkit_runaway_guard::main()
}
