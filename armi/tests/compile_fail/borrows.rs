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

pub fn a_method_does_not_keep_a_borrowed_text(kept: Handle<Vec<&'static str>>) {
    kept.ref_rmi(0, |kept, text: &str| kept.push(text), "text"); //~ E0521
}

pub fn nor_one_in_a_tuple(kept: Handle<Vec<&'static str>>) {
    kept.borrow_rmi(0, |kept, (_, text)| kept.push(text), (1_u32, "text")); //~ E0521
}

pub fn a_tuple_with_a_borrow_is_no_reference(kept: Handle<Vec<&'static str>>) {
    kept.ref_rmi(0, |kept, pair: &(u32, &'static str)| kept.push(pair.1), &(1, "text")); //~ not general enough
}
