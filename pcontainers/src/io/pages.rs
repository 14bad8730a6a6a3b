//! Gives each page of a shared file a single writer.
//!
//! An NFS client widens a write to whole pages of its cache, and so overwrites what another node has
//! put into the same page. Therefore the member that has a page's last byte writes all of that page,
//! and a scan brings it the earlier bytes from the members before it. The file's last page may still
//! grow, so it waits on rank 0 until it is full or the file ends. Less than a page of each member's
//! bytes travels, and only collectives are used, so no guard or unfinished call can be in the way.
//!
//! Members that share one cache need none of this, and each writes its own bytes.

use std::ops::Range;

use armi::{Group, Plain, Result};

/// The largest page that a client has. Smaller ones divide it.
const PAGE: u64 = 64 << 10;

fn page_start(offset: u64) -> u64 {
    offset - offset % PAGE
}

/// The end of a file to which a group appends.
pub(super) struct Pages {
    share_one_cache: bool,
    len: u64,
    /// On rank 0, the bytes after the last full page.
    unfinished: Vec<u8>,
}

/// What one member has to write.
pub(super) struct Share<'a> {
    pub offset: u64,
    /// The start of the first page, from other members and from earlier appends.
    inherited: Vec<u8>,
    own: Vec<&'a [u8]>,
}

impl Share<'_> {
    pub fn parts(&self) -> impl Iterator<Item = &[u8]> {
        let parts = [&self.inherited[..]].into_iter().chain(self.own.iter().copied());
        parts.filter(|part| !part.is_empty())
    }
}

impl Pages {
    /// All members must give the same answer.
    pub fn new(share_one_cache: bool) -> Self {
        Self { share_one_cache, len: 0, unfinished: Vec::new() }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// Collective: appends the members' `parts` in rank order. Returns where this member's begin, and
    /// what it has to write.
    #[track_caller]
    pub fn append<'a>(
        &mut self,
        group: &Group,
        parts: &'a [impl AsRef<[u8]>],
    ) -> Result<(u64, Share<'a>)> {
        let len: u64 = parts.iter().map(|part| part.as_ref().len() as u64).sum();
        let old_len = self.len;
        let start = old_len + group.exclusive_scan(len, |a, b| a + b)?.unwrap_or(0);
        self.len += group.all_reduce(len, |a, b| a + b)?;
        if self.share_one_cache {
            let own = slices(parts, 0..len).collect();
            return Ok((start, Share { offset: start, inherited: Vec::new(), own }));
        }

        let end_page = page_start(start + len);
        let ends_a_page = end_page > start;
        let written = end_page.saturating_sub(start);
        let mut inherited = std::mem::take(&mut self.unfinished);
        let mut rest = if ends_a_page { Vec::new() } else { std::mem::take(&mut inherited) };
        slices(parts, written..len).for_each(|slice| rest.extend_from_slice(slice));
        let (for_next, for_root) =
            if end_page == page_start(self.len) { (Vec::new(), rest) } else { (rest, Vec::new()) };

        if page_start(self.len) > old_len {
            // Each value is the bytes since the last page ended, and whether that was among them.
            let before =
                group.exclusive_scan((ends_a_page, Plain(for_next)), |a, b| match b.0 {
                    true => b,
                    false => (a.0, join(a.1, b.1)),
                })?;
            if ends_a_page && let Some((_, bytes)) = before {
                inherited = bytes.0;
            }
        }
        self.unfinished = group.reduce(0, Plain(for_root), join)?.map_or(Vec::new(), |all| all.0);
        let own = slices(parts, 0..written).collect();
        Ok((start, Share { offset: page_start(start), inherited, own }))
    }

    /// The offset of the last page, and on rank 0 its bytes, which nobody has been given to write.
    pub fn unfinished(&mut self) -> (u64, &mut [u8]) {
        (page_start(self.len), &mut self.unfinished)
    }
}

fn join(mut left: Plain<u8>, right: Plain<u8>) -> Plain<u8> {
    left.0.extend(right.0);
    left
}

/// The bytes at `range` of the `parts` laid end to end.
fn slices(parts: &[impl AsRef<[u8]>], range: Range<u64>) -> impl Iterator<Item = &[u8]> {
    let mut offset = 0;
    parts.iter().map(AsRef::as_ref).map(move |part| {
        let inside = |at: u64| at.saturating_sub(offset).min(part.len() as u64) as usize;
        let slice = &part[inside(range.start)..inside(range.end)];
        offset += part.len() as u64;
        slice
    })
}

#[cfg(test)]
mod tests {
    use armi::Runtime;
    use testkit::Dice;

    use super::*;

    #[test]
    fn every_page_is_written_once_and_whole_by_one_member() -> Result<()> {
        const P: usize = PAGE as usize;
        let text = Vec::from_iter(0..251_u8).repeat(48 * P / 251 + 200);
        for seed in 0..60 {
            let mut dice = Dice::new(seed);
            let (size, rounds) = (dice.pick(&[1, 2, 3, 5, 8]), 1 + dice.below(3));
            let mut len = 0;
            let ranges = Vec::from_iter((0..size * rounds).map(|_| {
                let (start, to_next_page) = (len, P - len % P);
                len += dice.pick(&[0, 0, 1, 5000, P / 2, P - 1, P, 2 * P + 7, to_next_page]);
                start..len
            }));
            let writes = Runtime::simulated(size, seed).run(|world| {
                let (mut pages, mut writes) = (Pages::new(false), Vec::new());
                for range in ranges.iter().skip(world.rank()).step_by(size) {
                    let parts = Vec::from_iter(text[range.clone()].chunks(30_000));
                    let (start, share) = pages.append(world, &parts)?;
                    assert_eq!(start, range.start as u64);
                    writes.push((share.offset, Vec::from_iter(share.parts()).concat()));
                }
                let (offset, last) = pages.unfinished();
                writes.push((offset, last.to_vec()));
                Ok(writes)
            })?;
            let mut writes = writes.concat();
            writes.retain(|(_, bytes)| !bytes.is_empty());
            writes.sort();
            let mut file = Vec::new();
            for (offset, bytes) in writes {
                assert_eq!((offset % PAGE, offset), (0, file.len() as u64), "seed {seed}");
                file.extend(bytes);
            }
            assert!(file == text[..len], "seed {seed}");
        }
        Ok(())
    }
}
