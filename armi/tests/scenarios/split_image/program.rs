//! A program whose method is in the executable, while the runtime is in a shared library.

fn main() -> runtime::Result<()> {
    runtime::run(|world| {
        let object = world.register(());
        if world.rank() == 0 {
            object.async_rmi(1, |(), ()| println!("the method ran"), ());
        }
        world.fence()
    })
}
