//! Makes the name of a method's type fit for a reader.

/// The path of a function, without generic arguments. `None` for a closure, whose line says more.
pub(crate) fn function_name(type_name: &str) -> Option<String> {
    Some(without_generics(type_name)).filter(|path| !path.contains("{{closure}}"))
}

/// For a method whose line is not known.
pub(crate) fn method_name(type_name: &str) -> String {
    let path = without_generics(type_name);
    match path.split_once("::{{closure}}") {
        Some((function, _)) => format!("a closure in {function}"),
        None => path,
    }
}

fn without_generics(type_name: &str) -> String {
    let (mut path, mut depth) = (String::new(), 0_usize);
    for c in type_name.replace("->", "").chars() {
        match c {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ if depth == 0 => path.push(c),
            _ => {}
        }
    }
    // A trait's function begins with `<Type as Trait>`, and an `impl` in another module has one such part.
    path.replace("::::", "::").trim_start_matches(':').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generic_arguments_are_left_out() {
        let push = "alloc::vec::Vec<(u8, fn() -> u8)>::push";
        assert_eq!(function_name(push).unwrap(), "alloc::vec::Vec::push");
        assert_eq!(method_name("<u64 as core::ops::AddAssign>::add_assign"), "add_assign");
        assert_eq!(method_name("a::<impl b::C<T>>::f<app::main::{{closure}}>"), "a::f");
    }

    #[test]
    fn a_closure_has_no_name_of_its_own() {
        let closure = "map::Router<K, V>::send<app::main::{{closure}}>::{{closure}}::{{closure}}";
        assert_eq!(function_name(closure), None);
        assert_eq!(method_name(closure), "a closure in map::Router::send");
    }
}
