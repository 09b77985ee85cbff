use std::process::ExitCode;

fn main() -> ExitCode {
    outvet_cli::main(std::env::args_os()).into()
}
