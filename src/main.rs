//! The `archmesh-tui` command.

fn main() -> std::process::ExitCode {
    archmesh_tui::main()
}
