//! A report names the function that the program called, and not the collectives inside it.

use armi::survey::{Contract, Survey};
use armi::{Group, Result, Runtime};

use crate::support::Shares;

#[test]
fn a_mismatch_names_each_collective_function() -> Result<()> {
    let names = |name: &str, call: &(dyn Fn(&Group, &mut Survey) -> Result<()> + Sync)| {
        let outcome = Runtime::simulated(2, 0).run(|world| {
            let mut survey = Survey::assume(world)?;
            if world.rank() == 0 { call(world, &mut survey) } else { world.barrier() }
        });
        let report = outcome.unwrap_err().to_string();
        assert!(report.contains(&format!("rank 0 is in {name} at {}", file!())), "{report}");
    };
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("survey.json");
    names("Survey::measure", &|world, _| Survey::measure(world).map(drop));
    names("Survey::assume", &|world, _| Survey::assume(world).map(drop));
    names("Survey::calibrate", &|world, survey| survey.calibrate(world, "kernel", 1.0, || ()));
    names("Survey::save", &|world, survey| survey.save(world, &path));
    names("Survey::load", &|world, _| Survey::load(world, &path).map(drop));
    names("Survey::check", &|world, survey| survey.check(world));
    names("Survey::refresh", &|world, survey| survey.refresh(world));
    names("Plan::split", &|world, survey| survey.plan(&Shares::of(1.0))?.split(world).map(drop));
    names("Contract::review", &|world, survey| {
        let model = Shares::of(1.0);
        Contract::new(world, survey, &survey.plan(&model)?).review(world, &model).map(drop)
    });
    Ok(())
}
