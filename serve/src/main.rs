//! The program `armi-serve`.

#![forbid(unsafe_code)]

use armi_serve::{ListenOptions, Server, ServerOptions, run_agent};
use clap::Parser;

/// Lets people call a running job over HTTP, from Python or curl.
#[derive(Parser)]
#[command(name = "armi-serve", version = ServerOptions::VERSION)]
enum Command {
    /// Serves the built-in problems. Start it with mpirun, or alone to run on threads
    Server(ServerOptions),
    /// Takes the servers that are given its connection file, and ranks them for clients
    Agent(ListenOptions),
}

fn main() -> armi::Result<()> {
    match Command::parse() {
        Command::Server(options) => Server::new().run(&options),
        Command::Agent(options) => run_agent(&options),
    }
}
