//! Links the system's BLAS, with the feature `blas`.

fn main() {
    println!("cargo::rerun-if-env-changed=BLAS_LIBRARY");
    if cfg!(feature = "blas") {
        let library = std::env::var("BLAS_LIBRARY").unwrap_or_else(|_| "openblas".to_owned());
        println!("cargo::rustc-link-lib={library}");
    }
}
