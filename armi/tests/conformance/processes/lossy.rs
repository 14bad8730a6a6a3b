//! The warnings about types that do not come back as they were packed.

use super::scenario;

/// The types that are warned of, in order of name.
fn warnings(scenario_name: &str, variable: &str) -> Vec<String> {
    let output = scenario(scenario_name).env(variable, "3").run();
    output.assert_success();
    let name = |line: &str| {
        assert!(line.starts_with("armi: warning: ") && line.contains("Unless"), "{output}");
        line.split('`').nth(1).unwrap().rsplit("::").next().unwrap().to_owned()
    };
    let mut names = Vec::from_iter(output.stderr.lines().map(name));
    names.sort();
    names
}

#[test]
fn each_lossy_type_is_named_once() {
    let lossy = ["Cached", "InList", "InReply", "InTask", "Late", "Millis", "Rounded"];
    assert_eq!(warnings("lossy types", "ARMI_SIMULATE"), lossy);
    let on_threads: &[&str] = if cfg!(debug_assertions) { &lossy } else { &[] };
    assert_eq!(warnings("lossy types", "ARMI_THREADS"), on_threads);
}

#[test]
fn faithful_types_get_no_warning() {
    assert_eq!(warnings("faithful types", "ARMI_SIMULATE"), [""; 0]);
}
