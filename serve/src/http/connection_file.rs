//! The file that tells a client where to connect, and with which token.

use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

/// It has no `Debug`, so that the token cannot slip into a message.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Connection {
    pub url: String,
    pub token: String,
    /// With TLS, the only certificate that a client accepts, in PEM.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub certificate: Option<String>,
}

impl Connection {
    pub fn read(path: &Path) -> io::Result<Self> {
        // The parser's own message might quote the file.
        serde_json::from_slice(&std::fs::read(path)?)
            .map_err(|_| io::Error::other("it is no connection file"))
    }

    /// The file appears whole, and only its owner can ever have read it.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let mut draft =
            tempfile::NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))?;
        writeln!(draft, "{}", serde_json::to_string(self)?)?;
        draft.persist(path).map(drop).map_err(|failed| failed.error)
    }

    /// Removes the file, unless another program has written it since.
    pub fn remove(&self, path: &Path) {
        if Self::read(path).is_ok_and(|found| found == *self) {
            _ = std::fs::remove_file(path);
        }
    }
}

/// So many random bytes from the system, as text.
pub(crate) fn random_hex(len: usize) -> io::Result<String> {
    let mut bytes = vec![0; len];
    getrandom::fill(&mut bytes).map_err(io::Error::other)?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}
