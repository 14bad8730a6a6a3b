pub fn misuse(total: armi::Handle<u64>, amount: u64) {
    total.async_rmi(0, move |total, ()| *total += amount, ()); //~ as an argument
}
