use armi::{Group, Guard, Handle, Object, Reply};

fn is_send<T: Send>() {}

pub fn these_stay_on_their_thread() {
    is_send::<Group>(); //~ between threads safely
    is_send::<Object<u64>>(); //~ between threads safely
    is_send::<Handle<u64>>(); //~ between threads safely
    is_send::<Reply<u64>>(); //~ between threads safely
    is_send::<Guard<'static, u64>>(); //~ between threads safely
}

pub fn arguments_and_answers_are_wire(total: Handle<u64>, file: std::fs::File) {
    total.async_rmi(0, |_, _| (), file); //~ E0277
    let _ = total.future_rmi(0, |_, ()| std::time::Instant::now(), ()); //~ E0277
}

pub fn slices_are_plain_data(total: Handle<u64>) {
    total.slice_rmi(0, |_, (), _| (), (), &[true]); //~ Pod
}

pub fn a_method_takes_the_type_of_the_piece(total: Handle<u64>) {
    total.async_rmi(0, Vec::push, 1u64); //~ E0631
}
