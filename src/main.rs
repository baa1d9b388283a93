fn main() -> std::process::ExitCode {
    smith::run(std::env::args_os().collect())
}
