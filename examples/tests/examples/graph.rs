//! The `graph` program.

use std::fs;
use std::path::Path;

use testkit::Output;

fn graph(locations: usize, input: &Path, args: &str) -> Output {
    let program = testkit::example!("graph").args(args.split(' ')).arg("--input").arg(input);
    program.env("ARMI_THREADS", locations.to_string()).run()
}

fn on_text(name: &str, text: &str, args: &str) -> Output {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join(name), text).unwrap();
    graph(3, &dir.path().join(name), args)
}

#[track_caller]
fn assert_prints(out: Output, expected: &str) {
    out.assert_success();
    assert_eq!(out.stdout, expected);
}

#[test]
fn every_algorithm_runs_on_a_generated_graph() {
    for algorithm in "bfs sssp components pagerank triangles cdlp lcc kcore betweenness".split(' ')
    {
        let [one, three] = ["1", "3"].map(|threads| {
            let out = testkit::example!("graph")
                .args([algorithm, "--scale", "7"])
                .env("ARMI_THREADS", threads)
                .run();
            out.assert_success();
            out.stdout
        });
        assert_eq!(three.lines().count(), if algorithm == "triangles" { 1 } else { 128 });
        assert!(matches!(algorithm, "pagerank" | "betweenness") || one == three);
    }
}

#[test]
fn every_format_is_read() {
    let levels = "1 0\n2 1\n3 9223372036854775807\n10 2\n";
    assert_prints(on_text("g.txt", "\u{feff}# a comment\r\n1\t2\r\n2\t10\r\n3\t1", "bfs"), levels);
    assert_prints(on_text("g.adj", "1 2\n2 10\n3\n", "bfs"), levels);
    assert_prints(on_text("g", "1 2\n2 10\n3\n", "bfs --format adjacency"), levels);
    assert_prints(
        on_text("g.csv", "from,to,km\n1,2,5\n2,1,0.5\n", "sssp --undirected"),
        "1 0.0\n2 0.5\n",
    );

    let matrix = |kind: &str, rest: &str| format!("%%MatrixMarket matrix {kind}\n{rest}");
    let symmetric = matrix("coordinate real symmetric", "3 3 1\n2 1 1.5\n");
    assert_prints(on_text("g.mtx", &symmetric, "sssp"), "1 0.0\n2 1.5\n3 Infinity\n");
    let skew = matrix("coordinate real skew-symmetric", "2 2 1\n2 1 1.5\n");
    assert_prints(on_text("g.MTX", &skew, "bfs"), "1 0\n2 1\n");
    let array = matrix("array integer general", "2 2\n0\n4\n0\n0\n");
    assert_prints(on_text("g", &array, "sssp --format mtx"), "1 0.0\n2 Infinity\n");
}

#[test]
fn dimacs_and_metis_go_by_their_headers() {
    assert_prints(
        on_text("g.gr", "c tiny\np sp 3 1\na 1 2 7\n", "sssp"),
        "1 0.0\n2 7.0\n3 Infinity\n",
    );
    assert_prints(on_text("g.gr", "1 2 7\n", "sssp"), "1 0.0\n2 7.0\n");
    assert!(on_text("g.gr", "p sp 3 2\na 1 2 7\n", "sssp").stderr.contains("says 2 edges"));

    let triangle = "3 3\n2 3\n1 3\n1 2\n";
    assert_prints(on_text("g.graph", triangle, "bfs --source 3"), "1 1\n2 1\n3 0\n");
    assert_prints(on_text("g.graph", triangle, "components --format edges"), "1 1\n2 1\n3 1\n");
    assert_prints(on_text("g", "2 1 1\n2 4\n1 4\n", "sssp --format metis"), "1 0.0\n2 4.0\n");
    let edges = on_text("g.graph", "1 2\n2 3\n", "bfs");
    assert!(edges.stderr.contains("read as an edge list"), "{}", edges.stderr);
    assert_prints(edges, "1 0\n2 1\n3 2\n");
    assert_eq!(on_text("g.graph", "1 2\n2 3\n", "bfs --format metis").code, Some(1));
}

#[test]
fn names_are_read_and_printed() {
    let flights = "from,to,km\nOslo,New York,5\nNew York,\"the \"\"Moon\"\"\",2\n#1,b,1\n";
    let distances =
        "\"#1\" Infinity\n\"New York\" 5.0\nOslo 0.0\nb Infinity\n\"the \"\"Moon\"\"\" 7.0\n";
    assert_prints(on_text("g.csv", flights, "sssp --names --source Oslo"), distances);
    assert_prints(
        on_text("g.adj", "b a\nz\n10 9\n", "components --names"),
        "10 10\n9 10\na a\nb a\nz z\n",
    );
    assert_prints(
        on_text("g", "a b\nb c\n", "betweenness --names --undirected"),
        "a 0.0\nb 1.0\nc 0.0\n",
    );
    assert_prints(
        on_text("g", "a b\nb c\n", "betweenness --names --source b --source c"),
        "a 0.0\nb 0.0\nc 0.0\n",
    );
}

#[test]
fn an_edge_file_brings_its_vertices() {
    let dir = tempfile::tempdir().unwrap();
    let [edges, vertices, output] = ["g.e", "g.v", "out"].map(|name| dir.path().join(name));
    fs::write(&edges, "7 5 0.1\n").unwrap();
    assert!(graph(2, &edges, "components").stderr.contains("g.v"));
    assert_prints(graph(2, &edges, "components --format edges"), "5 5\n7 5\n");
    fs::write(&vertices, "7\nNew York\n").unwrap();
    assert_prints(graph(2, &edges, "kcore --names"), "5 1\n7 1\n\"New York\" 0\n");
    fs::write(vertices, "5\n6\n7\n").unwrap();
    assert_prints(graph(2, &edges, &format!("components --output {}", output.display())), "");
    assert_eq!(fs::read_to_string(output).unwrap(), "5 5\n6 6\n7 5\n");
}

#[test]
fn bad_input_is_named() {
    let matrix =
        |size: &str| format!("%%MatrixMarket matrix coordinate pattern general\n{size} 0\n");
    let faults = [
        (on_text("g", "1 2\n", "bfs --source 3"), "source 3"),
        (on_text("g", "1 2 1\n2 3 -4\n2 3 1\n", "sssp"), "from 2 to 3 has the weight -4"),
        (on_text("g", "1 2\n2 x\n", "pagerank"), "g:2"),
        (on_text("g.gr", "", "bfs"), "no vertex"),
        (on_text("g.gr", "p sp 2 1\na 1 2 5\n", "sssp --names"), "this format has numbers"),
        (on_text("g.graph", "2 1\n2\n1\n", "bfs --unweighted"), "are for edge lists"),
        (on_text("g", "a b -1\n", "sssp --names"), "from \"a\" to \"b\" has the weight -1"),
        (on_text("g.mtx", &matrix("2 3"), "bfs"), "2 x 3"),
        (on_text("g.mtx", &matrix("4000000000 4000000000"), "bfs"), "without an edge"),
        (testkit::example!("graph").args(["--scale", "40"]).run(), "scale 40 needs at least 256"),
        (on_text("g", "a b\n", "bfs --names --source c"), "\"c\" is not among the names"),
        (on_text("g", "a b\nb c\n", "bfs"), "--names"),
        (on_text("g", "1 2\n", "bfs --source 1 --source 2"), "give --source once"),
    ];
    for (out, cause) in faults {
        assert_eq!((out.code, out.stdout.as_str()), (Some(1), ""), "{cause}");
        assert!(out.stderr.contains(cause), "{cause:?} is not in: {}", out.stderr);
    }
}

fn pairs(text: &str) -> Vec<(&str, &str)> {
    text.lines().map(|line| line.split_once(' ').unwrap()).collect()
}

#[test]
fn the_answers_of_graphalytics_are_reproduced() {
    let Some(data) = testkit::reference_data() else { return };
    let mut cases = Vec::new();
    for (short, long, flag, source, iterations) in
        [("dir", "directed", "", 1, 14), ("undir", "undirected", " --undirected", 2, 26)]
    {
        let mut add =
            |input: String, args: String, answer: String| cases.push((input, args + flag, answer));
        let adjacency = [
            ("bfs", "bfs --source 1"),
            ("wcc", "components"),
            ("cdlp", "cdlp --iterations 5"),
            ("lcc", "lcc"),
            ("pr", &format!("pagerank --iterations {iterations}")),
        ];
        for (folder, args) in adjacency {
            add(
                format!("{folder}/{short}-input"),
                format!("{args} --format adjacency"),
                format!("{folder}/{short}-output"),
            );
        }
        add(
            format!("sssp/{short}-input.e"),
            "sssp --source 1".into(),
            format!("sssp/{short}-output"),
        );
        let example = format!("example/example-{long}");
        for (answer, args) in [
            ("BFS", "bfs"),
            ("SSSP", "sssp"),
            ("WCC", "components"),
            ("PR", "pagerank"),
            ("CDLP", "cdlp"),
            ("LCC", "lcc"),
        ] {
            add(
                format!("{example}.e"),
                format!("{args} --source {source} --iterations 2"),
                format!("{example}-{answer}"),
            );
        }
    }
    for locations in [1, 2, 3, 5] {
        for (input, args, answer) in &cases {
            let out = graph(locations, &data.join("graphalytics").join(input), args);
            out.assert_success();
            let expected = fs::read_to_string(data.join("graphalytics").join(answer)).unwrap();
            assert_eq!(pairs(&out.stdout).len(), pairs(&expected).len(), "{input}");
            for (ours, theirs) in pairs(&out.stdout).into_iter().zip(pairs(&expected)) {
                let [a, b] = [ours.1, theirs.1].map(|value| value.parse::<f64>().unwrap());
                let is_close = ours.0 == theirs.0 && b.is_finite() && (a - b).abs() <= 1e-4 * b;
                assert!(
                    ours == theirs || is_close,
                    "{args} on {input} at {locations}: {ours:?}, not {theirs:?}"
                );
            }
        }
    }
}

#[test]
fn the_counts_of_public_graphs_are_reproduced() {
    let Some(data) = testkit::reference_data() else { return };
    let graphs = [
        ("suitesparse/karate.mtx", 34, 78, 1, "45\n"),
        ("suitesparse/LFAT5.mtx", 14, 16, 3, "0\n"),
        ("suitesparse/west0067.mtx", 67, 287, 1, "120\n"),
        ("snap/as20graph.txt", 6474, 12572, 1, "6584\n"),
    ];
    for locations in [1, 2, 3, 5] {
        for (file, vertices, edges, components, triangles) in graphs {
            assert_prints(graph(locations, &data.join(file), "triangles --no-check"), triangles);
            let out = graph(locations, &data.join(file), "components --undirected --no-check");
            assert!(
                out.stderr.contains(&format!("{vertices} vertices, {edges} undirected edges")),
                "{}",
                out.stderr
            );
            assert_eq!(
                pairs(&out.stdout).iter().filter(|(id, label)| id == label).count(),
                components
            );
        }
    }
    assert!(graph(2, &data.join("suitesparse/lp_afiro.mtx"), "bfs").stderr.contains("27 x 51"));
}

#[test]
fn the_cores_and_centralities_of_public_graphs_are_reproduced() {
    let Some(data) = testkit::reference_data() else { return };
    for locations in [1, 2, 3, 5] {
        let values = |file: &str, args: &str| {
            let out = graph(locations, &data.join(file), args);
            out.assert_success();
            Vec::from_iter(
                pairs(&out.stdout).iter().map(|(_, value)| value.parse::<f64>().unwrap()),
            )
        };
        let count = |cores: &[f64], k: f64| cores.iter().filter(|&&core| core == k).count();
        let cores = values("suitesparse/karate.mtx", "kcore");
        assert_eq!([1.0, 2.0, 3.0, 4.0].map(|k| count(&cores, k)), [1, 11, 12, 10]);
        let cores = values("snap/as20graph.txt", "kcore");
        assert_eq!(
            (count(&cores, 12.0), count(&cores, 13.0), cores.iter().sum()),
            (21, 0, 13020.0)
        );
        let scores = values("suitesparse/karate.mtx", "betweenness");
        assert_eq!(format!("{:.4} {:.4}", scores[0], scores[33]), "231.0714 160.5516");
    }
}

#[cfg(feature = "mpi")]
#[test]
fn the_first_rank_prints_under_mpirun() {
    let program = || testkit::example!("graph").args(["sssp", "--scale", "8"]);
    assert_prints(program().mpirun(3).run(), &program().run().stdout);
}
