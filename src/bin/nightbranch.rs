//! Gives each finished task a commit, to keep or drop.

fn main() -> std::process::ExitCode {
    nightkit_nightbranch::main()
}
