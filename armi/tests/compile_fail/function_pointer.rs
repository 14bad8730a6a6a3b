pub fn misuse(total: armi::Handle<u64>, method: fn(&mut u64, ())) {
    total.async_rmi(0, method, ()); //~ function pointer
}
