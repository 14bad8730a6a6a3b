use armi::sim::Simulation;
use armi::survey::{CostModel, Survey, Team};
use armi::{ErrorKind, Result, Runtime};

use crate::support::{Shares, assert_near, link, random, survey_of};

const GIB: u64 = 1 << 30;

/// Three slow locations, and behind a slow link two fast ones.
fn two_clusters() -> Survey {
    let machine = Simulation::new(5, 0).steady().nodes(|rank| usize::from(rank % 2 == 1));
    survey_of(machine.link_between_nodes(link(10_000, 1e7)).speed(1, 2.0).speed(3, 2.0))
}

#[test]
fn a_slow_link_is_crossed_only_by_work_that_repays_it() -> Result<()> {
    let survey = two_clusters();
    let plan = |work| survey.plan(&Shares { exchanges: 100.0, ..Shares::of(work) });
    assert_eq!(plan(1.0)?.ranks, [1, 3]);
    assert_near(plan(1.0)?.seconds, 0.25, 0.01);
    assert_eq!(plan(1000.0)?.ranks, [0, 2, 4, 1, 3]);
    assert_eq!(plan(1e-6)?.ranks, [1]);
    Ok(())
}

/// Wants a square team, and has a choice.
struct Squares(Shares);

impl CostModel for Squares {
    type Choice = u32;

    fn choices(&self, team: &Team<'_>) -> Vec<u32> {
        if team.size().isqrt().pow(2) == team.size() { vec![1, 2, 3] } else { Vec::new() }
    }

    fn seconds(&self, team: &Team<'_>, copies: &u32) -> f64 {
        self.0.seconds(team, &()) / f64::from(*copies)
    }

    fn memory(&self, team: &Team<'_>, copies: &u32, rank: usize) -> u64 {
        self.0.memory(team, &(), rank) * u64::from(*copies)
    }
}

/// The planner's time over the least of any team.
fn regret(survey: &Survey, model: &impl CostModel) -> f64 {
    let subset = |bits: usize| Vec::from_iter((0..survey.size()).filter(|r| bits >> r & 1 == 1));
    let plans =
        (1..1 << survey.size()).filter_map(|bits| survey.plan_on(&subset(bits), model).ok());
    survey.plan(model).unwrap().seconds / plans.map(|it| it.seconds).fold(f64::INFINITY, f64::min)
}

/// For a random machine from each seed.
fn regrets(seeds: std::ops::Range<u64>, size: usize) -> Vec<f64> {
    let of_seed = |seed| {
        let draw = |what, index| random(&[seed, what, index as u64]);
        let mut machine = Simulation::new(size, seed).steady().link_within_node(link(50, 1e8));
        machine = machine.nodes(|rank| (4.0 * draw(0, rank)) as usize);
        for rank in 0..size {
            machine = machine.speed(rank, 0.3 + draw(1, rank)).memory(rank, GIB);
            let latency = 10f64.powf(2.0 + 2.0 * draw(2, rank)) as u64;
            machine =
                machine.link_between(rank % 4, (rank % 4 + 1 + rank / 4) % 4, link(latency, 1e7));
        }
        let survey = survey_of(machine);
        let (exchanges, bytes) = (1e4 * draw(3, 0), (8.0 * draw(4, 0)) as u64 * GIB);
        let model = || Shares { exchanges, bytes, ..Shares::of(100.0) };
        regret(&survey, &model()).max(regret(&survey, &Squares(model())))
    };
    seeds.map(of_seed).collect()
}

#[test]
fn plans_are_as_good_as_the_best_of_all_teams() {
    regrets(0..6, 10).into_iter().for_each(|regret| assert_near(regret, 1.0, 0.02));
}

#[test]
#[ignore = "slow"]
fn plans_are_nearly_as_good_on_many_machines() {
    regrets(0..300, 12).into_iter().for_each(|regret| assert_near(regret, 1.0, 0.05));
}

#[test]
#[ignore = "slow"]
fn most_plans_are_as_good_where_there_are_too_many_teams_to_try() {
    let regrets = regrets(0..40, 15);
    assert!(regrets.iter().filter(|&&regret| regret < 1.05).count() >= 36, "{regrets:?}");
}

#[test]
fn a_tiny_problem_is_put_to_the_model_three_times_at_most() -> Result<()> {
    let model = Shares { exchanges: 10.0, ..Shares::of(1e-5) };
    two_clusters().plan(&model)?;
    assert!(model.teams_seen.get() <= 3, "{}", model.teams_seen.get());
    Ok(())
}

#[test]
fn a_large_machine_is_planned_within_bounds_and_repeatably() -> Result<()> {
    let machine = Simulation::new(200, 0).steady().nodes(|rank| rank / 20);
    let survey = &Runtime::simulation(machine).run(Survey::assume)?[0];
    let model = Shares { exchanges: 1e4, ..Shares::of(10.0) };
    let plan = survey.plan(&model)?;
    assert_eq!(plan.ranks, Vec::from_iter(0..20));
    assert!(model.teams_seen.get() < 2000, "{}", model.teams_seen.get());
    assert_eq!(survey.plan(&model)?, plan);
    Ok(())
}

#[test]
fn memory_is_shared_within_a_node_and_forces_a_slower_plan() -> Result<()> {
    let survey = two_clusters();
    let sized = |input, bytes| Shares { exchanges: 100.0, bytes, input, ..Shares::of(1.0) };
    // Each location has 4 GiB.
    assert_eq!(survey.plan_on(&[1], &sized(0, 8 * GIB))?.memory, 8 * GIB);
    assert_eq!(survey.plan(&sized(12 * GIB, 8 * GIB))?.ranks, [1, 3]);
    assert_eq!(survey.plan(&sized(0, 9 * GIB))?.ranks, [0, 2, 4]);
    assert_eq!(survey.plan(&sized(4 * GIB, 9 * GIB))?.ranks, [0, 1]);
    assert_eq!(survey.plan_on(&[3], &Squares(sized(0, 3 * GIB)))?.choice, 2);
    Ok(())
}

#[test]
fn a_problem_that_fits_nowhere_is_refused_with_its_memory() {
    let model = Shares { bytes: 20 * GIB, input: 20 * GIB, ..Shares::of(1.0) };
    let error = two_clusters().plan(&model).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    let expected = "needs 40.0 GiB of memory, of which 26.7 GiB on node 0, where 12.0 GiB is free";
    assert!(error.to_string().contains(expected) && error.to_string().contains(file!()), "{error}");
    let endless = Shares { input: u64::MAX / 2, bytes: u64::MAX / 2, ..Shares::of(1.0) };
    assert_eq!(two_clusters().plan(&endless).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
#[cfg(target_os = "linux")]
fn an_input_that_was_there_for_the_survey_need_not_be_free() -> Result<()> {
    let input = std::hint::black_box(vec![1u8; 32 << 20]);
    let survey = &Runtime::threads(1).run(Survey::measure)?[0];
    let (input, free) = (input.len() as u64, survey.location(0).free_memory);
    survey.plan(&Shares { input, bytes: free, ..Shares::of(1.0) })?;
    assert!(survey.plan(&Shares { input, bytes: free + 1, ..Shares::of(1.0) }).is_err());
    Ok(())
}

#[test]
fn faulty_models_and_teams_are_refused() {
    let survey = two_clusters();
    let check = |error: armi::Error, expected| {
        let text = error.to_string();
        assert!(text.contains(expected) && text.contains(file!()), "{text}");
    };
    check(survey.plan(&Shares::of(f64::NAN)).unwrap_err(), "gives NaN seconds");
    check(survey.plan(&Shares::of(-1.0)).unwrap_err(), "the cost model gives -");
    check(survey.plan_on(&[0, 1], &Squares(Shares::of(1.0))).unwrap_err(), "has no choice");
    for ranks in [&[][..], &[1, 1], &[5]] {
        check(survey.plan_on(ranks, &Shares::of(1.0)).unwrap_err(), "different ranks below 5");
    }
}

#[test]
fn the_plans_considered_print_as_a_table() -> Result<()> {
    let plan = two_clusters().plan(&Squares(Shares { bytes: 13 * GIB, ..Shares::of(80.0) }))?;
    assert_eq!(plan.to_string(), "ranks 0,2,1,3 with 1, predicted to take 20.00 s and 13.0 GiB");
    let expected = "\
size    ranks  choice     time    memory
   1        0       1  80.00 s  13.0 GiB  lacks 1.0 GiB
   4  0,2,1,3       1  20.00 s  13.0 GiB         chosen
the best of each size; teams tried: ";
    let table = plan.considered().to_string();
    assert_eq!(table.trim_end_matches(|c: char| c.is_ascii_digit()), expected);
    Ok(())
}
