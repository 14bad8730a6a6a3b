//! PageRank as LDBC Graphalytics defines it, by a sparse matrix and a duplicated vector.

use std::path::{Path, PathBuf};

use armi::{Error, Group, Result};
use armi_examples::{format_extension, note_assumptions, random};
use palgorithms::linalg::{self, Norm};
use pcontainers::io::{self, Source};
use pcontainers::matrix::{Layout, Sparse};
use pcontainers::snapshot::{Checkpoint, Restore, Snapshot};
use pcontainers::{DupVector, PMatrix};

use crate::Options;
use crate::job::Model;

const DAMPING: f64 = 0.85;
const MOST_GENERATED_LINKS: u64 = 16;

pub struct PageRank {
    /// A one in the row of each link's target and the column of its source.
    links: PMatrix<Sparse>,
    out_degrees: DupVector,
    ranks: DupVector,
}

/// Some pages have no links, and low ones get most.
fn generate(workers: &Group, pages: usize) -> Result<PMatrix<Sparse>> {
    let links_of = |source: usize| {
        (0..random(0, source as u64) % MOST_GENERATED_LINKS).map(move |link| {
            let pick = |seed| random(2 * link + seed, source as u64) as usize % pages;
            (pick(1).min(pick(2)), source, 1.0)
        })
    };
    let own = (workers.rank()..pages).step_by(workers.size()).flat_map(links_of);
    PMatrix::from_entries(workers, Layout::by_rows((pages, pages), workers.size())?, own)
}

/// The files that an input stands for: a Graphalytics graph is two.
pub fn files_of(path: &Path) -> Vec<PathBuf> {
    let [vertices, edges] = io::graphalytics_files(path);
    let pair = [edges, vertices];
    let is_pair = pair.iter().any(|file| file == path) && pair.iter().all(|file| file.exists());
    if is_pair { pair.into() } else { vec![path.into()] }
}

fn read(workers: &Group, path: &Path, options: &Options) -> Result<PMatrix<Sparse>> {
    if format_extension(path) == "mtx" {
        let by_sources = PMatrix::<Sparse>::read_file(workers, path)?;
        let shape @ (rows, columns) = by_sources.shape();
        if rows != columns {
            let name = path.display();
            return Err(Error::other(format!("{name}: a graph is square, not {rows} x {columns}")));
        }
        return by_sources.transposed()?.redistributed(Layout::by_rows(shape, workers.size())?);
    }
    let (source, list) = (Source::new(path), options.reading.edge_list().unweighted());
    let (mut ids, mut edges) = (Vec::new(), Vec::new());
    let keep = |edge| edges.push(edge);
    let summary = match files_of(path).len() {
        1 => list.for_each(workers, &source, keep)?,
        _ => list.for_each_graphalytics(workers, &source, |id| ids.push(id), keep)?,
    };
    note_assumptions(workers, &source, &summary.assumptions, false);
    let sorted = |mut ids: Vec<u64>| {
        ids.sort();
        ids.dedup();
        ids
    };
    ids.extend(edges.iter().flat_map(|edge| [edge.source, edge.target]));
    let ids = workers.all_reduce(sorted(ids), |a, b| sorted([a, b].concat()))?;
    let number = |id| ids.partition_point(|&other| other < id);
    let own = edges.iter().map(|edge| (number(edge.target), number(edge.source), 1.0));
    PMatrix::from_entries(workers, Layout::by_rows((ids.len(), ids.len()), workers.size())?, own)
}

impl PageRank {
    fn next_ranks(&self) -> Result<DupVector> {
        let (mut shares, mut next, mut dangling) = (self.ranks.clone(), self.ranks.clone(), 0.0);
        linalg::zip_cells(&mut shares, &self.out_degrees, |rank, degree| {
            dangling += if degree == 0.0 { rank } else { 0.0 };
            rank / degree.max(1.0)
        })?;
        linalg::multiply(&self.links, &shares, &mut next)?;
        let for_all = (1.0 - DAMPING + DAMPING * dangling) / next.len() as f64;
        linalg::map_cells(&mut next, |linked| for_all + DAMPING * linked)?;
        Ok(next)
    }
}

impl Model for PageRank {
    fn new(workers: &Group, options: &Options) -> Result<Self> {
        let mut links = match &options.input {
            Some(path) => read(workers, path, options)?,
            None => generate(workers, options.size as usize)?,
        };
        let pages = links.shape().0;
        if let (0, Some(path)) = (pages, &options.input) {
            return Err(Error::other(format!("{}: the graph has no vertex", path.display())));
        }
        // Weights play no part, and a repeated link counts once.
        linalg::map_cells(&mut links, |_| 1.0)?;
        let mut ranks = DupVector::from_fn(workers, pages, |_| 1.0)?;
        let mut out_degrees = ranks.clone();
        linalg::multiply_transposed(&links, &ranks, &mut out_degrees)?;
        linalg::scale(&mut ranks, 1.0 / pages as f64)?;
        Ok(PageRank { links, out_degrees, ranks })
    }

    fn step(&mut self) -> Result<()> {
        self.next_ranks().map(|next| self.ranks = next)
    }

    fn check(&self) -> Result<String> {
        let (total, pages) = (linalg::sum(&self.ranks)?, self.ranks.len());
        if !(1.0 - 1e-6..1.0 + 1e-6).contains(&total) {
            return Err(Error::other(format!("the ranks add up to {total}, not to 1")));
        }
        let mut change = self.next_ranks()?;
        linalg::add_scaled(&mut change, -1.0, &self.ranks)?;
        let change = linalg::norm(&change, Norm::Sum)?;
        Ok(format!("{pages} vertices; another iteration would move {change:.1e} of the rank"))
    }

    fn result(&self) -> &DupVector {
        &self.ranks
    }
}

impl Snapshot for PageRank {
    fn snapshot(&self, to: &mut Checkpoint<'_>) -> Result<()> {
        to.save_read_only("links", &self.links)?;
        to.save_read_only("out degrees", &self.out_degrees)?;
        to.save("ranks", &self.ranks)
    }

    fn restore(from: &Restore<'_>) -> Result<Self> {
        Ok(PageRank {
            links: from.load("links")?,
            out_degrees: from.load("out degrees")?,
            ranks: from.load("ranks")?,
        })
    }
}
