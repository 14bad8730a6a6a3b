//! A second program, for a job whose processes must refuse each other.

fn main() -> armi::Result<()> {
    armi::run(|world| {
        println!("rank {} has started", world.rank());
        world.fence()
    })
}
