//! Answers the agent's hook calls.

fn main() -> std::process::ExitCode {
    nightkit_nighthook::main()
}
