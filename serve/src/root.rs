//! The paths that clients may name. None leads out of the server's root.

use std::fs;
use std::path::{Component, Path, PathBuf};

use armi::{Error, ErrorKind, Result};
use pcontainers::io::Source;

/// An input that names a file, a folder or a pattern under the server's `--root`. Its methods are local.
#[derive(Clone, Debug)]
pub struct InputPath {
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) bytes: u64,
}

impl InputPath {
    /// The file or the folder, or all that the pattern matches.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// The size of all the files together.
    pub fn total_bytes(&self) -> u64 {
        self.bytes
    }

    /// The input as the readers of `pcontainers::io` take it.
    pub fn source(&self) -> Source {
        Source::list(&self.paths)
    }
}

/// An input that names a file to be written under the server's `--root`.
#[derive(Clone, Debug)]
pub struct OutputPath(pub(crate) PathBuf);

impl AsRef<Path> for OutputPath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

/// A folder, with no link in its own path.
#[derive(Clone)]
pub(crate) struct Root(PathBuf);

impl Root {
    pub fn new(folder: &Path) -> Result<Self> {
        match folder.canonicalize() {
            Ok(real) if real.is_dir() => Ok(Self(real)),
            Ok(_) => Err(Error::new(
                ErrorKind::Setup,
                format!("--root {} is no folder", folder.display()),
            )),
            Err(cause) => {
                Err(Error::new(ErrorKind::Setup, format!("--root {}: {cause}", folder.display())))
            }
        }
    }

    /// The paths that `name` stands for, and the bytes in their files.
    pub fn input(&self, name: &str) -> Result<(Vec<PathBuf>, u64), String> {
        let path = self.join(name)?;
        let mut paths = vec![path.clone()];
        if path.symlink_metadata().is_err() {
            paths = self.matches(&path).map_err(|cause| format!("{name:?} {cause}"))?;
        }
        let sizes = paths.iter().map(|path| self.measure(path, &mut Vec::new()));
        let bytes =
            sizes.sum::<Result<u64, String>>().map_err(|cause| format!("{name:?} {cause}"))?;
        Ok((paths, bytes))
    }

    pub fn output(&self, name: &str) -> Result<PathBuf, String> {
        let path = self.join(name)?;
        let checked = match path.symlink_metadata() {
            Ok(_) => self.resolve(&path).map(|real| real.is_file()),
            Err(_) => self.resolve(path.parent().unwrap_or(&path)).map(|real| real.is_dir()),
        };
        match checked {
            Ok(true) => Ok(path),
            Ok(false) => Err(format!("{name:?} cannot be a plain file")),
            Err(cause) => Err(format!("{name:?} {cause}")),
        }
    }

    fn join(&self, name: &str) -> Result<PathBuf, String> {
        let path = self.0.join(name);
        match path.starts_with(&self.0)
            && !path.components().any(|part| part == Component::ParentDir)
        {
            true => Ok(path),
            false => Err(format!("{name:?} {OUTSIDE}")),
        }
    }

    /// What a pattern matches. It goes one folder at a time, so that it never lists one outside the root.
    fn matches(&self, pattern: &Path) -> Result<Vec<PathBuf>, String> {
        let mut paths = vec![self.0.clone()];
        for part in pattern.strip_prefix(&self.0).unwrap_or(pattern) {
            let part = glob::Pattern::new(&part.to_string_lossy())
                .map_err(|cause| format!("is no pattern: {cause}"))?;
            let options = glob::MatchOptions {
                require_literal_leading_dot: true,
                ..glob::MatchOptions::new()
            };
            let mut found = Vec::new();
            for folder in paths {
                self.resolve(&folder)?;
                let entries = fs::read_dir(folder).into_iter().flatten().flatten();
                let matching = entries.filter(|entry| {
                    part.matches_with(&entry.file_name().to_string_lossy(), options)
                });
                found.extend(matching.map(|entry| entry.path()));
            }
            paths = found;
        }
        paths.sort();
        if paths.is_empty() {
            Err("matches no file under the server's root".to_owned())
        } else {
            Ok(paths)
        }
    }

    /// The path without its links, if that is under the root.
    fn resolve(&self, path: &Path) -> Result<PathBuf, String> {
        match path.canonicalize() {
            Ok(real) if real.starts_with(&self.0) => Ok(real),
            // Whether a file outside exists is not the client's business, so both get one answer.
            _ => Err(format!("does not exist, or {OUTSIDE}")),
        }
    }

    /// Checks a file, or all in a folder. `above` has the folders that led here.
    fn measure(&self, path: &Path, above: &mut Vec<PathBuf>) -> Result<u64, String> {
        let real = self.resolve(path)?;
        let found = real.metadata().map_err(|cause| format!("cannot be read: {cause}"))?;
        if found.is_file() {
            return Ok(found.len());
        }
        if !found.is_dir() || above.contains(&real) {
            return Err("has something that is neither a plain file nor a folder".to_owned());
        }
        let entries = fs::read_dir(&real).map_err(|cause| format!("cannot be read: {cause}"))?;
        above.push(real);
        let bytes = entries.flatten().map(|entry| self.measure(&entry.path(), above)).sum();
        above.pop();
        bytes
    }
}

const OUTSIDE: &str = "leads out of the server's root";
