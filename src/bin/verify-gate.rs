//! Says whether the work passes.

fn main() -> std::process::ExitCode {
    nightkit_verify_gate::main()
}
