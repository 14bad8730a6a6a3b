//! Arrays with halos beside hand-written MPI, and objects that migrate.

#![forbid(unsafe_code)]

mod objects;
mod stencil;
mod transpose;

use std::process::ExitCode;

use armi_benches::Kernel;

const KERNELS: &[Kernel] = &[
    Kernel::new("stencil-2d-small", |bench| stencil::compare(bench, [128; 2], 0)),
    Kernel::new("stencil-2d-large", |bench| stencil::compare(bench, [2048; 2], 0)),
    Kernel::new("stencil-3d-small", |bench| stencil::compare(bench, [32; 3], 0)),
    Kernel::new("stencil-3d-large", |bench| stencil::compare(bench, [256; 3], 0)),
    Kernel::new("stencil-3d-across", |bench| stencil::compare(bench, [128; 3], 2)),
    Kernel::new("transpose", transpose::compare),
    Kernel::new("call-by-integer", |bench| objects::calls(bench, |number| number)),
    Kernel::new("call-by-pair", |bench| {
        objects::calls(bench, |number| (number as u32 / 64, number as u32 % 64))
    }),
    Kernel::new("pic", objects::pic),
];

fn main() -> ExitCode {
    armi_benches::run_family("arrays", KERNELS)
}
