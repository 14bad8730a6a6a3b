//! When a test of reference data runs, is skipped, or fails.

use testkit::{Output, Program};

const NAME: &str = "missing_data_is_a_failure_in_ci_unless_it_is_declared";

#[test]
fn missing_data_is_a_failure_in_ci_unless_it_is_declared() {
    if std::env::var_os("ASK_FOR_DATA").is_some() {
        return println!("found {:?}", testkit::reference_data());
    }
    let ask = |ci: &str, data: &str| -> Output {
        let test = Program::this_test(NAME).env("ASK_FOR_DATA", "1");
        test.env("CI", ci).env("REFERENCE_DATA", data).run()
    };
    let folder = env!("CARGO_MANIFEST_DIR");
    assert!(ask("true", folder).assert_success().stdout.contains(folder));
    for skipped in [ask("", ""), ask("true", "none")] {
        assert!(skipped.assert_success().stdout.contains("found None"), "{skipped}");
        assert!(skipped.stderr.contains("is skipped"), "{skipped}");
    }
    for (failed, cause) in [(ask("true", ""), "or to `none`"), (ask("", "absent"), "no folder")] {
        assert!(failed.code == Some(101) && failed.stderr.contains(cause), "{failed}");
    }
}
