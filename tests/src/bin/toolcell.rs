//! The `toolcell` command, for the tests to run.

fn main() -> std::process::ExitCode {
    toolcell_cli::main()
}
