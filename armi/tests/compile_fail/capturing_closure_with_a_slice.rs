pub fn misuse(total: armi::Handle<u64>, index: usize) {
    total.slice_rmi(0, move |total, (), items: &[u64]| *total += items[index], (), &[1, 2]); //~ as an argument
}
