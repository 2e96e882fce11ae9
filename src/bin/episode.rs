//! Runs the agent once, within bounds.

fn main() -> std::process::ExitCode {
    nightkit_episode::main()
}
