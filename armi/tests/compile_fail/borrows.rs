use armi::{Group, Handle, Object};

pub fn a_guard_does_not_outlive_its_object(total: Object<u64>) -> u64 {
    let guard = total.local();
    drop(total); //~ E0505
    *guard
}

pub fn a_read_does_not_write(total: Handle<u64>) {
    let _ = total.read_rmi(0, |total, ()| *total += 1, ()); //~ E0594
}

pub fn a_piece_does_not_borrow(world: &Group) {
    let text = String::new();
    let _ = world.register(&text); //~ E0597
}

pub fn a_method_does_not_borrow(total: Handle<u64>) {
    let amount = 1;
    total.async_rmi(0, |total, ()| *total += amount, ()); //~ E0373
}

type General = fn(&u8);
type Special = fn(&'static u8);

pub fn an_object_is_invariant(object: Object<General>) -> Object<Special> {
    object //~ E0308
}

pub fn a_handle_is_invariant(handle: Handle<General>) -> Handle<Special> {
    handle //~ E0308
}
