//! Archives, which are known by the extension of their name.

use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Gzip,
    Zstd,
}

/// The extension that tells a file's format, in lower case: `csv` for `a.CSV.gz`.
pub(crate) fn format_extension(path: &Path) -> Option<String> {
    let name = if Compression::of(path).is_some() { Path::new(path.file_stem()?) } else { path };
    Some(name.extension()?.to_str()?.to_ascii_lowercase())
}

impl Compression {
    /// How many bytes [`is_start`](Self::is_start) needs.
    pub const MAGIC_BYTES: u64 = 4;

    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "gz" => Some(Self::Gzip),
            "zst" => Some(Self::Zstd),
            _ => None,
        }
    }

    /// Whether a file with these first bytes is an archive, be it one that is cut within them.
    pub fn is_start(self, bytes: &[u8]) -> bool {
        match self {
            Self::Gzip => matches!(bytes, [0x1f] | [0x1f, 0x8b, ..]),
            // The last is a frame of metadata, with which `pzstd` begins.
            Self::Zstd => matches!(
                bytes,
                [0x28]
                    | [0x28, 0xb5]
                    | [0x28, 0xb5, 0x2f]
                    | [0x28, 0xb5, 0x2f, 0xfd, ..]
                    | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..]
            ),
        }
    }

    pub fn check_available(self) -> io::Result<()> {
        match self {
            Self::Zstd if !cfg!(feature = "zstd") => Err(no_zstd()),
            _ => Ok(()),
        }
    }

    /// The text of an archive, which may be several laid end to end.
    pub fn decoder(self, archive: impl Read + 'static) -> io::Result<Box<dyn Read>> {
        let archive = BufReader::with_capacity(64 << 10, archive);
        match self {
            Self::Gzip => Ok(Box::new(Explained(MultiGzDecoder::new(archive)))),
            #[cfg(feature = "zstd")]
            Self::Zstd => Ok(Box::new(Explained(zstd::Decoder::with_buffer(archive)?))),
            #[cfg(not(feature = "zstd"))]
            Self::Zstd => Err(no_zstd()),
        }
    }

    /// A whole archive of `parts`, with a checksum. Such archives, laid end to end, are one archive.
    pub fn compress(self, parts: &[&[u8]]) -> io::Result<Vec<u8>> {
        match self {
            Self::Gzip => {
                let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
                parts.iter().try_for_each(|part| encoder.write_all(part))?;
                encoder.finish()
            }
            #[cfg(feature = "zstd")]
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                parts.iter().try_for_each(|part| encoder.write_all(part))?;
                encoder.finish()
            }
            #[cfg(not(feature = "zstd"))]
            Self::Zstd => Err(no_zstd()),
        }
    }
}

fn no_zstd() -> io::Error {
    io::Error::other("a `.zst` file needs the feature `zstd` of the crate pcontainers")
}

/// A decoder whose errors say that the archive is at fault.
struct Explained<R>(R);

impl<R: Read> Read for Explained<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.read(bytes).map_err(|error| match error.kind() {
            _ if error.raw_os_error().is_some() => error,
            io::ErrorKind::UnexpectedEof => io::Error::other("the archive is cut short"),
            _ => io::Error::other(format!("the archive is damaged or cannot be unpacked: {error}")),
        })
    }
}
