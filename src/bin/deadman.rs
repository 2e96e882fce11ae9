//! Raises the alarm.

fn main() -> std::process::ExitCode {
    nightkit_deadman::main()
}
