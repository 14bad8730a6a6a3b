use std::hint::black_box;
use std::time::Duration;

use armi::sim::Simulation;
use armi::survey::Survey;
use armi::{ErrorKind, Group, Result, Runtime};

use crate::support::{Shares, assert_near, link, survey_of};

fn all_members_get_one_sound_survey(world: &Group) -> Result<()> {
    let mut survey = Survey::measure(world)?;
    survey.calibrate(world, "sum", 1e3, || {
        world.charge(Duration::from_micros(10));
        black_box((0..1000u64).map(black_box).sum::<u64>());
    })?;
    world.agree("the survey", survey.clone())?;
    survey.check(world)?;
    let own = survey.location(world.rank());
    assert_eq!((survey.size(), own.node), (world.size(), world.node()));
    assert!((1e-3..20.0).contains(&own.speed) && (0.0..1.0).contains(&own.load), "{survey}");
    assert!((1..=world.memory()).contains(&own.free_memory), "{survey}");
    assert!((1e5..1e11).contains(&survey.team(&[world.rank()]).least_rate("sum")), "{survey}");
    for to in 0..world.size() {
        let link = survey.link(world.rank(), to);
        assert_eq!((link, link.latency > 0.0), (survey.link(to, world.rank()), to != world.rank()));
        assert!(link.latency < 1.0 && link.bandwidth > 1e3 && link.bandwidth.is_finite());
    }
    let plan = survey.plan(&Shares::of(1.0))?;
    let workers = plan.split(world)?.map(|workers| (workers.rank(), workers.size()));
    assert_eq!(workers, plan.place_of(world.rank()).map(|place| (place, plan.ranks.len())));
    Ok(())
}

fn an_assumed_survey_has_the_true_nodes_and_memory(world: &Group) -> Result<()> {
    let survey = Survey::assume(world)?;
    let own = survey.location(world.rank());
    assert_eq!((own.node, own.free_memory, own.speed), (world.node(), world.memory(), 1.0));
    assert_eq!(survey.plan(&Shares::of(1.0))?.ranks.len(), world.size());
    Ok(())
}

testkit::everywhere!(
    all_members_get_one_sound_survey,
    an_assumed_survey_has_the_true_nodes_and_memory
);

/// The ranks of a node are not neighbours.
fn three_clusters() -> Simulation {
    let machine = Simulation::new(7, 1)
        .steady()
        .nodes(|rank| rank % 3)
        .link_within_node(link(20, 2e9))
        .link_between_nodes(link(500, 1e8))
        .link_between(0, 2, link(30_000, 1e6));
    (0..7).fold(machine, |it, rank| {
        it.speed(rank, 0.5 + rank as f64).memory(rank, (1 + rank as u64) << 30)
    })
}

#[test]
fn the_survey_finds_the_simulated_machine() {
    let survey = survey_of(three_clusters());
    for a in 0..7 {
        let found = survey.location(a);
        assert_eq!((found.node, found.load, found.free_memory), (a % 3, 0.0, (1 + a as u64) << 30));
        assert_near(found.speed, 0.5 + a as f64, 0.001);
        for b in 0..a {
            // With the sender's overhead.
            let (latency, bandwidth) = match (a % 3, b % 3) {
                (a, b) if a == b => (25e-6, 2e9),
                (0, 2) | (2, 0) => (30e-3, 1e6),
                _ => (505e-6, 1e8),
            };
            assert_near(survey.link(a, b).latency, latency, 0.03);
            assert_near(survey.link(a, b).bandwidth, bandwidth, 0.03);
        }
    }
    assert_eq!(survey.team(&[3, 1, 5]).worst_link(), survey.link(0, 2));
}

#[test]
fn a_survey_prints_as_tables() {
    let text = survey_of(three_clusters()).to_string();
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(lines[0], "rank  node  speed  load  free memory");
    assert_eq!(lines[5], "   4     1   4.50    0%      5.0 GiB");
    assert!(lines[14].starts_with("nodes 0 and 2   30.0"), "{text}");
    assert!(lines[14].ends_with(" ms     1.0 MB/s"), "{text}");
}

/// Five peers are those of collectives.
#[test]
fn only_leaders_probe_between_nodes() {
    let machine = Simulation::new(32, 0).steady().nodes(|rank| rank / 4);
    let report = Runtime::simulation(machine).run_simulated(Survey::measure);
    for (rank, traffic) in report.traffic.iter().enumerate() {
        let probed = if rank % 4 == 0 { 3 + 7 } else { 3 };
        assert!(traffic.peers <= probed + 5, "rank {rank}: {traffic:?}");
    }
}

#[test]
fn many_nodes_are_not_probed_in_all_pairs_and_clusters_are_still_found() {
    let cluster = |node: usize| node / 13;
    let mut machine = Simulation::new(40, 0).steady().nodes(|rank| rank);
    for (a, b) in (0..40).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let latency = if cluster(a) == cluster(b) { 100 } else { 5000 };
        machine = machine.link_between(a, b, link(latency, 1e7));
    }
    let report = Runtime::simulation(machine).run_simulated(Survey::measure);
    assert!(report.traffic.iter().all(|traffic| traffic.peers <= 16), "{:?}", report.traffic);
    let survey = &report.results.unwrap()[0];
    for (a, b) in (0..40).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let latency = if cluster(a) == cluster(b) { 105e-6 } else { 5e-3 };
        assert_near(survey.link(a, b).latency, latency, 0.15);
    }
    assert_near(survey.team(&[13, 25, 14]).worst_link().latency, 105e-6, 0.15);
    assert_near(survey.team(&[13, 26, 14]).worst_link().latency, 5e-3, 0.15);
}

#[test]
fn a_kernel_is_calibrated_once_and_kept_with_the_survey() -> Result<()> {
    let surveys = Runtime::simulation(three_clusters()).run(|world| {
        let mut survey = Survey::measure(world)?;
        survey.calibrate(world, "product", 2e6, || world.charge(Duration::from_millis(1)))?;
        survey.calibrate(world, "product", 2e6, || panic!("it ran again"))?;
        Ok(serde_json::to_string(&survey).unwrap())
    })?;
    let kept: Survey = serde_json::from_str(&surveys[0]).unwrap();
    assert_near(kept.team(&[6, 2]).rate("product", 6), 13e9, 0.001);
    assert_near(kept.team(&[6, 2]).least_rate("product"), 5e9, 0.001);
    Runtime::simulation(three_clusters()).run(|world| kept.check(world)).map(drop)
}

#[test]
fn a_survey_of_another_group_and_an_idle_kernel_are_refused() {
    let kept = survey_of(three_clusters());
    let refusal = |size, f: &(dyn Fn(&Group) -> Result<()> + Sync)| {
        let error = Runtime::simulated(size, 0).run(f).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Misuse && error.to_string().contains(file!()),
            "{error}"
        );
        error.to_string()
    };
    assert!(refusal(2, &|world| kept.check(world)).contains("7 locations, but the group has 2"));
    assert!(refusal(7, &|world| kept.check(world)).contains("but it is on node 0"));
    let idle =
        |work| move |world: &Group| Survey::assume(world)?.calibrate(world, "k", work, || ());
    assert!(refusal(2, &idle(1.0)).contains("takes no time"));
    assert!(refusal(2, &idle(f64::NAN)).contains("not a positive number"));
}

#[test]
fn locations_that_share_cores_slow_each_other_only_in_one_team() -> Result<()> {
    let cores = std::thread::available_parallelism()?.get();
    if cfg!(target_os = "linux") && cores <= 8 {
        let survey = &Runtime::threads(4 * cores).run(Survey::measure)?[0];
        let all = survey.team(&Vec::from_iter(0..4 * cores));
        assert!(all.speed(0) <= 0.25 * survey.location(0).speed, "{survey}");
        assert!(survey.team(&[0]).speed(0) > all.speed(0), "{survey}");
    }
    Ok(())
}
