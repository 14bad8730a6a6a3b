//! Every collective function of the containers and algorithms gives its own name. Read from the sources.

use std::path::{Path, PathBuf};

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn every_collective_function_begins_an_operation_of_its_own_name() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (mut named, mut faults) = (0, Vec::new());
    for path in [files(&root.join("src")), files(&root.join("../pcontainers/src"))].concat() {
        let text = std::fs::read_to_string(&path).unwrap();
        let lines = Vec::from_iter(text.lines().map(str::trim));
        for (at, line) in lines.iter().enumerate() {
            let Some(rest) = line.strip_prefix("pub fn ").or(line.strip_prefix("fn ")) else {
                continue;
            };
            let name = rest.split(['<', '(']).next().unwrap();
            let above = lines[..at].iter().rev().take_while(|line| line.starts_with(['/', '#']));
            let mut words = Vec::from_iter(above.map(|line| line.trim_start_matches("/// ")));
            words.reverse();
            let docs = words.join(" ");
            let end =
                at + lines[at..].iter().position(|line| line.ends_with(['{', ';', '}'])).unwrap();
            let is_collective =
                docs.contains("Collective; waits") || docs.contains("Collective; fences");
            if lines[end].ends_with('{') && lines[end + 1].contains("armi::operation(") {
                named += 1;
                let is_own =
                    [':', '"'].iter().any(|c| lines[end + 1].contains(&format!("{c}{name}\"")));
                faults.extend(
                    (!is_own).then(|| format!("{}: {name} has another name", path.display())),
                );
            } else if is_collective && lines[end].ends_with('{') {
                faults.push(format!("{}: {name} does not call armi::operation", path.display()));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
    assert!(named > 300, "only {named} were found");
}
