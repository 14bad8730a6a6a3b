//! A `.npy` file in an archive or a pipe, which rank 0 reads for all.
//!
//! Its length is unknown, so nothing is allocated for what its header claims: memory grows only with
//! the data that arrives.

use std::io::{self, Read};
use std::path::Path;

use armi::{Group, Result};

use super::header::Head;
use super::{NpyElement, block_of, read_run};
use crate::io::compression::Compression;
use crate::io::outcome::{Fault, ask_root, io_failure};
use crate::io::source::open_text;

const ELEMENTS_A_ROUND: usize = 1 << 17;

pub(super) struct Packed<'a> {
    path: &'a Path,
    /// Rank 0 has it, and stands after the header.
    data: Option<Box<dyn Read>>,
}

impl<'a> Packed<'a> {
    /// Collective. `None` if every location can read its own part of the file.
    #[track_caller]
    pub fn open(group: &Group, path: &'a Path) -> Result<Option<(Self, Head)>> {
        let mut data = None;
        let text = ask_root(group, path, || {
            let is_pipe = path.as_os_str() == "-"
                || path.starts_with("/dev/stdin")
                || path.exists() && !path.is_file() && !path.is_dir();
            if !is_pipe && Compression::of(path).is_none() {
                return Ok(None);
            }
            let bytes = data.insert(open_text(path).map_err(|error| io_failure(path, error))?);
            Ok(Some(Head::read_text(bytes, None)))
        })?;
        let Some(text) = text else { return Ok(None) };
        let packed = Packed { path, data };
        let head = text.and_then(|(text, start)| Head::parse(&text, start, None));
        let head = packed.settle(group, head)?;
        Ok(Some((packed, head)))
    }

    /// Collective: gives `f` this location's balanced block of the elements, a run at a time.
    #[track_caller]
    pub fn deal<T: NpyElement>(
        mut self,
        group: &Group,
        head: &Head,
        f: &mut dyn FnMut(Vec<T>) -> Result<(), Fault>,
    ) -> Result<()> {
        let mut outcome = Ok(());
        for owner in 0..group.size() {
            let block = block_of(group, owner, head);
            for start in block.clone().step_by(ELEMENTS_A_ROUND) {
                let run = start..block.end.min(start.saturating_add(ELEMENTS_A_ROUND));
                let values = self.data.as_mut().map(|data| read_run(data, head, run)).transpose();
                let values = self.settle(group, outcome.and(values))?;
                let parts = values.map(|values| {
                    let mut parts = vec![Vec::new(); group.size()];
                    parts[owner] = values;
                    parts
                });
                outcome = f(group.scatter(0, parts)?);
            }
        }
        // This also makes an archive test its checksum.
        let end =
            self.data.as_mut().map_or(Ok(0), |data| io::copy(&mut data.take(1), &mut io::sink()));
        let end = end.map_err(Fault::from).and_then(|more| match more {
            0 => Ok(()),
            _ => Err(Fault::in_file("more bytes follow than the header says")),
        });
        self.settle(group, outcome.and(end))
    }

    #[track_caller]
    fn settle<T>(&self, group: &Group, outcome: Result<T, Fault>) -> Result<T> {
        let outcome = group.first_error(outcome)?;
        outcome.map_err(|fault| fault.into_error(self.path.display()).on_every_member())
    }
}
