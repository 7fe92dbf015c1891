//! The `toolcell` command.

fn main() -> std::process::ExitCode {
    toolcell_cli::main()
}
