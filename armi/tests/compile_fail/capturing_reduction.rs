pub fn misuse(total: armi::Handle<u64>, modulus: u64) -> armi::Reply<u64> {
    total.reduce_rmi(|total, ()| *total, (), move |a, b| (a + b) % modulus) //~ as an argument
}
