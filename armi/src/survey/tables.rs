//! How surveys, plans and moves print.

use std::fmt::{self, Debug, Display, Formatter};

use super::{Link, Move, Plan, Survey};

/// Past this many nodes, only the links from the first are listed.
const MOST_NODES_IN_PAIRS: usize = 8;

impl Display for Survey {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let header = ["rank", "node", "speed", "load", "free memory"].map(String::from);
        let kernels = self.rates.keys().map(|name| format!("{}/s", name.escape_debug()));
        let mut rows = vec![header.into_iter().chain(kernels).collect()];
        for (rank, it) in self.locations.iter().enumerate() {
            let cells = [
                rank.to_string(),
                it.node.to_string(),
                format!("{:.2}", it.speed),
                format!("{:.0}%", 100.0 * it.load),
                Bytes(it.free_memory).to_string(),
            ];
            let rates = self.rates.values().map(|rates| format!("{:.2e}", rates[rank]));
            rows.push(cells.into_iter().chain(rates).collect());
        }
        table(f, &rows)?;

        let row = |name: String, link: Link| {
            vec![
                name,
                Seconds(link.latency).to_string(),
                format!("{:.1} MB/s", link.bandwidth / 1e6),
            ]
        };
        let mut rows = vec![["worst link", "latency", "bandwidth"].map(String::from).to_vec()];
        let leaders: Vec<usize> = self.nodes.iter().map(|node| node.ranks[0]).collect();
        let number = |rank: usize| self.locations[rank].node;
        for node in self.nodes.iter().filter(|node| node.ranks.len() > 1) {
            let name = format!("within node {}", number(node.ranks[0]));
            rows.push(row(name, self.team(&node.ranks).worst_link()));
        }
        let firsts = if leaders.len() <= MOST_NODES_IN_PAIRS { leaders.len() } else { 1 };
        for (index, &a) in leaders.iter().enumerate().take(firsts) {
            for &b in &leaders[index + 1..] {
                rows.push(row(format!("nodes {} and {}", number(a), number(b)), self.link(a, b)));
            }
        }
        if rows.len() > 1 {
            f.write_str("\n\n")?;
            table(f, &rows)?;
        }
        Ok(())
    }
}

impl<Choice: Debug> Display for Plan<Choice> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", rank_or_ranks(self.ranks.len()), Ranks(&self.ranks))?;
        if size_of::<Choice>() > 0 {
            write!(f, " with {:?}", self.choice)?;
        }
        write!(f, ", predicted to take {} and {}", Seconds(self.seconds), Bytes(self.memory))
    }
}

impl<Choice: Debug> Display for Move<Choice> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (rank, factor) in &self.slow {
            write!(f, "rank {rank} is {factor:.1} times slower; ")?;
        }
        write!(f, "staying would take {}; moving to {}", Seconds(self.staying), self.plan)
    }
}

pub(super) struct Considered<'a, Choice>(pub &'a Plan<Choice>);

impl<Choice: Debug> Display for Considered<'_, Choice> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let plan = self.0;
        let header = ["size", "ranks", "choice", "time", "memory", ""];
        let mut rows = vec![header.map(String::from).to_vec()];
        for trial in &plan.rivals {
            rows.push(vec![
                trial.ranks.len().to_string(),
                Ranks(&trial.ranks).to_string(),
                format!("{:?}", trial.choice),
                Seconds(trial.score.seconds).to_string(),
                Bytes(trial.memory).to_string(),
                match trial.score.lacking {
                    0 if trial.ranks == plan.ranks => "chosen".to_owned(),
                    0 => String::new(),
                    bytes => format!("lacks {}", Bytes(bytes)),
                },
            ]);
        }
        table(f, &rows)?;
        write!(f, "\nthe best of each size; teams tried: {}", plan.teams_tried)
    }
}

/// With no line break at the end.
fn table(f: &mut Formatter<'_>, rows: &[Vec<String>]) -> fmt::Result {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<usize> = (0..rows[0].len()).filter_map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:>width$}"));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    f.write_str(&rows.iter().map(line).collect::<Vec<_>>().join("\n"))
}

fn rank_or_ranks(count: usize) -> &'static str {
    if count == 1 { "rank" } else { "ranks" }
}

/// As `4-7,0,2`.
pub(super) struct Ranks<'a>(pub &'a [usize]);

impl Display for Ranks<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let spans = self.0.chunk_by(|a, b| a + 1 == *b).map(|span| match span {
            [first, .., last] => format!("{first}-{last}"),
            _ => span[0].to_string(),
        });
        f.write_str(&spans.collect::<Vec<_>>().join(","))
    }
}

pub(super) struct Bytes(pub u64);

impl Display for Bytes {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let power = self.0.checked_ilog(1024).unwrap_or(0);
        let unit = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize];
        let decimals = usize::from(power > 0);
        write!(f, "{:.decimals$} {unit}", self.0 as f64 / 1024f64.powi(power as i32))
    }
}

struct Seconds(f64);

impl Display for Seconds {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            ..1e-3 => write!(f, "{:.2} µs", self.0 * 1e6),
            1e-3..1.0 => write!(f, "{:.2} ms", self.0 * 1e3),
            _ => write!(f, "{:.2} s", self.0),
        }
    }
}
