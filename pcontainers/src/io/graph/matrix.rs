//! A square Matrix Market matrix as a graph.

use armi::{ErrorKind, Group, Result};

use super::GraphHeader;
use crate::graph::{Direction, Edge};
use crate::io::matrix_market::for_each_stored_entry;
use crate::io::outcome::on_every_member;
use crate::io::{MatrixEntry, MatrixField, MatrixFormat, MatrixSymmetry, Source};

/// Calls `f` on this location's share of the edges of a square Matrix Market matrix, whose rows are
/// the vertices. Collective; waits, but is no fence.
///
/// Each stored entry is an edge from its row to its column, except the zeros of an array. A symmetric
/// matrix is an undirected graph, and each of its edges comes once.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("links.mtx");
/// std::fs::write(&path, "%%MatrixMarket matrix coordinate real general\n3 3 1\n1 3 0.5\n")?;
/// armi::Runtime::threads(3).run(|world| {
///     let mut own = Vec::new();
///     let header = pcontainers::io::for_each_matrix_edge(world, &path, |edge| own.push(edge))?;
///     assert_eq!(header.vertices, 3);
///     assert!(own.iter().all(|edge| (edge.source, edge.target, edge.data) == (1, 3, 0.5)));
///     assert_eq!(world.all_reduce(own.len(), |a, b| a + b)?, 1);
///     Ok(())
/// })?;
/// # Ok::<(), armi::Error>(())
/// ```
#[track_caller]
pub fn for_each_matrix_edge(
    group: &Group,
    source: impl Into<Source>,
    mut f: impl FnMut(Edge<f64>),
) -> Result<GraphHeader> {
    let _operation = armi::operation("for_each_matrix_edge");
    let source = source.into();
    let matrix =
        for_each_stored_entry(group, &source, |format, symmetry, entry: MatrixEntry<f64>| {
            let (row, column) = (entry.row as u64 + 1, entry.column as u64 + 1);
            // An array has no way to leave an entry out but to write a zero.
            if format == MatrixFormat::Coordinate || entry.value != 0.0 {
                f(Edge { source: row, target: column, data: entry.value });
                if symmetry == MatrixSymmetry::Skew {
                    f(Edge { source: column, target: row, data: -entry.value });
                }
            }
        })?;
    let is_symmetric = matrix.symmetry == MatrixSymmetry::Symmetric;
    let header = GraphHeader {
        vertices: matrix.rows as u64,
        direction: if is_symmetric { Direction::Undirected } else { Direction::Directed },
        weighted: matrix.field != MatrixField::Pattern,
    };
    let checked = match (matrix.rows, matrix.columns) {
        (rows, columns) if rows == columns => header.check_size(matrix.stored as u64),
        (rows, columns) => {
            Err(format!("the matrix is {rows} x {columns}, but that of a graph is square"))
        }
    };
    checked.map_err(|cause| on_every_member(ErrorKind::Parse, format!("{source}: {cause}")))?;
    Ok(header)
}
