//! Sets a project up for its first night, and checks it before bed.

fn main() -> std::process::ExitCode {
    nightkit::main()
}
