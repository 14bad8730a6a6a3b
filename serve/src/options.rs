//! The settings of a server and of an agent.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::{Args, Parser, value_parser};

const ANY_LOOPBACK_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

/// Where a server or an agent listens, and whom it lets in.
#[derive(Args, Clone, Debug)]
#[non_exhaustive]
pub struct ListenOptions {
    /// Write the URL and the token here once ready. Only the user can read the file
    #[arg(long, value_name = "FILE")]
    pub connection: PathBuf,
    /// The address and the port; 0 is any free port. Anything but loopback needs TLS or --insecure
    #[arg(long, default_value_t = ANY_LOOPBACK_PORT, value_name = "ADDRESS")]
    pub listen: SocketAddr,
    /// The name by which clients reach this machine [default: the address, or the host's name for 0.0.0.0]
    #[arg(long, value_name = "NAME")]
    pub host: Option<String>,
    /// Speak TLS with this certificate, in PEM. Clients trust it because it is in the connection file
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_certificate: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_certificate")]
    pub tls_key: Option<PathBuf>,
    /// Listen beyond loopback without TLS. Anyone on the network can then read the token and the data
    #[arg(long, conflicts_with = "tls_key")]
    pub insecure: bool,
    /// Refuse connections beyond this many
    #[arg(long, default_value_t = 512, value_parser = value_parser!(u32).range(1..), value_name = "N")]
    pub max_connections: u32,
    /// Close a connection that makes no progress for this long
    #[arg(long, default_value_t = 30, value_parser = value_parser!(u16).range(1..), value_name = "SECONDS")]
    pub idle_seconds: u16,
    /// Stop when standard input ends, so as not to outlive the program that started this one
    #[arg(long)]
    pub stop_with_input: bool,
}

/// The settings of a server. They are also its command line, which you can flatten into your own.
#[derive(Parser, Clone, Debug)]
#[command(about = "Serves problems over HTTP", long_about = None, version = Self::VERSION)]
#[non_exhaustive]
pub struct ServerOptions {
    /// Where it listens.
    #[command(flatten)]
    pub listening: ListenOptions,
    /// Let clients read and write files in this folder [default: no files at all]
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// Join the agent that has written this connection file
    #[arg(long, value_name = "FILE")]
    pub agent: Option<PathBuf>,
    /// Save the named data in this folder at a clean stop, and load it from there at the start
    #[arg(long, value_name = "DIR")]
    pub state: Option<PathBuf>,
    /// The most memory for data and jobs on all ranks together, such as 8GiB [default: what is free at the start]
    #[arg(long, value_parser = bytes_in, value_name = "SIZE")]
    pub memory: Option<u64>,
    /// Refuse jobs while this many are queued
    #[arg(long, default_value_t = 1000, value_name = "N")]
    pub max_queued: usize,
    /// Forget a finished job, and data without a name, that nobody has used for this long
    #[arg(long, default_value_t = 600, value_parser = value_parser!(u32).range(1..), value_name = "SECONDS")]
    pub keep_seconds: u32,
}

fn bytes_in(text: &str) -> Result<u64, String> {
    text.parse::<ByteSize>().map(|size| size.as_u64())
}

impl ListenOptions {
    /// The defaults, with this connection file.
    pub fn new(connection: impl Into<PathBuf>) -> Self {
        ServerOptions::new(connection).listening
    }
}

impl ServerOptions {
    /// What `--version` prints. The Python client's `start` reads there whether it may use `mpirun`.
    #[doc(hidden)]
    pub const VERSION: &str = match cfg!(feature = "mpi") {
        true => concat!(env!("CARGO_PKG_VERSION"), " with MPI"),
        false => env!("CARGO_PKG_VERSION"),
    };

    /// The defaults, with this connection file.
    pub fn new(connection: impl Into<PathBuf>) -> Self {
        let mut options = Self::parse_from(["server", "--connection", "."]);
        options.listening.connection = connection.into();
        options
    }

    /// Those on the program's command line. It exits with a message if they are wrong.
    pub fn from_command_line() -> Self {
        Self::parse()
    }
}
