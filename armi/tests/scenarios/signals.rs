//! Programs that are asked to stop.

use std::env;
use std::os::unix::process::parent_id;
use std::process::{self, Command};

use armi::{Group, Result, StopSignal};

/// For a process on the launcher's node. MPICH puts a proxy in between, which keeps signals to itself.
fn launcher() -> Result<u32> {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", parent_id()))?;
    match stat.split_once("(hydra_pmi_proxy)") {
        Some((_, rest)) => Ok(rest.split_whitespace().nth(1).expect("its parent").parse()?),
        None => Ok(parent_id()),
    }
}

/// Sends `SIGNAL`, if that is set. Otherwise it comes from outside.
fn send() -> Result<()> {
    let Ok(signal) = env::var("SIGNAL") else { return Ok(()) };
    let to = if env::var_os("TO_LAUNCHER").is_some() { launcher()? } else { process::id() };
    // A launcher passes the signal on to a rank's children too.
    let script = format!("trap '' {signal}; kill -{signal} {to}");
    assert!(Command::new("sh").args(["-c", &script]).status()?.success());
    Ok(())
}

pub fn stop(world: &Group) -> Result<()> {
    let (signal, mut steps) = (StopSignal::catch(world)?, 0_u64);
    while !signal.should_stop(world)? {
        steps += 1;
        if steps == 5 && world.rank() == 0 {
            eprintln!("catching");
            send()?;
        }
    }
    assert!(steps >= 5);
    world.agree("the last step", steps)?;
    drop(signal);
    assert!(StopSignal::catch(world)?.should_stop(world)?, "a request is never withdrawn");
    world.println_once(format_args!("{} ranks stopped together", world.size()))
}

pub fn no_stop(world: &Group) -> Result<()> {
    assert!(!StopSignal::catch(world)?.should_stop(world)?);
    Ok(())
}

pub fn signal_after(program: fn(&Group) -> Result<()>) -> Result<()> {
    armi::run(program)?;
    send()?;
    println!("still running");
    Ok(())
}
