//! Renders the night.

fn main() -> std::process::ExitCode {
    nightkit_morning_brief::main()
}
