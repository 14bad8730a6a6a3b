//! Links the system's BLAS, with the feature `blas`, and finds out whether the compiler has AVX-512.

use std::env;
use std::process::Command;

/// AVX-512 is stable since Rust 1.89.
const FIRST_WITH_AVX512: u32 = 89;

fn main() {
    println!("cargo::rerun-if-env-changed=BLAS_LIBRARY");
    if cfg!(feature = "blas") {
        let library = env::var("BLAS_LIBRARY").unwrap_or_else(|_| "openblas".to_owned());
        println!("cargo::rustc-link-lib={library}");
    }
    println!("cargo::rustc-check-cfg=cfg(avx512)");
    let is_x86 = env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "x86_64");
    if is_x86 && minor_version_of_rustc().is_some_and(|minor| minor >= FIRST_WITH_AVX512) {
        println!("cargo::rustc-cfg=avx512");
    }
}

fn minor_version_of_rustc() -> Option<u32> {
    let output = Command::new(env::var_os("RUSTC")?).arg("--version").output().ok()?;
    String::from_utf8(output.stdout).ok()?.split('.').nth(1)?.parse().ok()
}
