pub fn misuse(total: armi::Handle<u64>, amount: u64) -> armi::Reply<u64> {
    total.read_rmi(0, move |total, ()| total + amount, ()) //~ as an argument
}
