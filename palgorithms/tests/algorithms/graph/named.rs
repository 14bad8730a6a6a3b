use std::path::Path;

use armi::{Group, Result, Runtime};
use palgorithms::Interner;
use palgorithms::graph::NamedGraphBuilder;
use pcontainers::graph::Direction::Undirected;

testkit::everywhere!(names_keep_their_numbers, a_named_graph_has_its_data);

fn names_keep_their_numbers(world: &Group, dir: &Path) -> Result<()> {
    let share = |names: &[&'static str]| {
        Vec::from_iter(names.iter().copied().skip(world.rank()).step_by(world.size()))
    };
    let mut interner = Interner::new(world);
    assert!(interner.intern([""; 0])?.is_empty());
    for names in
        [share(&["pear", "", "Äpfel", "pear", "fig\n", "7"]), share(&["pear", "07", "apple"])]
    {
        let numbers = interner.intern(&names)?;
        assert_eq!(interner.names(&numbers)?, names);
    }
    let all = ["", "7", "fig\n", "pear", "Äpfel", "07", "apple"];
    assert_eq!((interner.len(), interner.number("07")?, interner.number("8")?), (7, Some(5), None));
    assert_eq!((interner.name(3)?.as_deref(), interner.name(7)?), (Some("pear"), None));
    assert!(interner.names(&[1, 7]).unwrap_err().to_string().contains("the number 7"));

    interner.save(dir.join("names"))?;
    let mut loaded = Interner::load(world, dir.join("names"))?;
    assert_eq!(loaded.intern(all.into_iter().chain(["a"]))?, Vec::from_iter(0..8));
    Ok(())
}

fn a_named_graph_has_its_data(world: &Group) -> Result<()> {
    let mut builder = NamedGraphBuilder::<u8, u32>::new().merging_edges(|sum, more| *sum += more);
    let (from, to) = if world.rank().is_multiple_of(2) { ("c", "a") } else { ("a", "c") };
    builder.insert_edge(from, to, 1);
    builder.ensure_vertex("d");
    if world.rank() + 1 == world.size() {
        builder.insert_vertex("b", 9);
    }
    let (graph, names) = builder.build(world, Undirected)?;
    assert_eq!(names.names(&[0, 1, 2, 3])?, ["a", "b", "c", "d"]);
    assert_eq!((graph.edge(0, 2)?, graph.vertex(1)?), (Some(world.size() as u32), Some(9)));
    assert_eq!((graph.vertex_count()?, graph.edge_count()?), (4, 1));
    Ok(())
}

#[test]
fn more_names_than_one_lookup_holds_are_numbered() -> Result<()> {
    Runtime::threads(2).run(|world| {
        let own = (0..70_000 * world.rank() as u64).rev();
        let numbers =
            Interner::new(world).intern(own.clone().map(|number| format!("{number:05}")))?;
        assert!(numbers.into_iter().eq(own));
        Ok(())
    })?;
    Ok(())
}
