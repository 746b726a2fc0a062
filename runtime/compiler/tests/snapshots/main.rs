//! The IR of a few small shaders after each stage, kept under review.
//!
//! `NAME.spvasm` is a shader, which follows `prelude.spvasm`, and `NAME.ir` is its snapshot. After
//! a change to the compiler, run these tests with `UPDATE_EXPECT=1` and read the difference.

use std::path::Path;

use expect_test::expect_file;
use hornito_base::options::{Checks, ShaderOptions};
use hornito_base::{Error, Result};
use hornito_compiler::{lower, passes};
use hornito_ir::Function;
use hornito_spirv::Module;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/snapshots");

fn source(name: &str) -> String {
    let shader = std::fs::read_to_string(format!("{FOLDER}/{name}.spvasm")).unwrap();
    include_str!("prelude.spvasm").to_owned() + &shader
}

fn lowered(module: &Module, options: &ShaderOptions) -> Result<Function> {
    lower::lower(module, options, &lower::interface(module, options)?)
}

fn stages(module: &Module) -> Result<String> {
    let plain = ShaderOptions::default();
    let mut function = lowered(module, &plain)?;
    let mut text = format!("== Lowered\n{function}");

    passes::prepare(&mut function, module, &plain)?;
    text += &format!("\n== Optimised\n{function}");

    let verified = passes::specialize(function, Some(0), true)?;
    let function = &verified.function;
    text += &format!("\n== Specialised, with workgroups packed along x\n{function}uniform:");
    for block in &function.blocks {
        for &value in block.params.iter().chain(&block.body) {
            if !verified.uniformity.is_varying(value) {
                text += &format!(" v{}", value.index());
            }
        }
    }

    let checked = ShaderOptions {
        checks: Checks::all(),
        ..plain
    };
    let mut function = lowered(module, &checked)?;
    passes::prepare(&mut function, module, &checked)?;
    Ok(text + &format!("\n\n== Instrumented for all checks\n{function}"))
}

fn assert_snapshot(name: &str) {
    let module = Module::read(name, source(name).as_bytes()).unwrap();
    expect_file![Path::new(FOLDER).join(format!("{name}.ir"))].assert_eq(&stages(&module).unwrap());
}

#[test]
fn neighbouring_loads_merge_and_a_uniform_divisor_becomes_a_factor() {
    assert_snapshot("neighbours");
}

#[test]
fn a_counter_leaves_a_divergent_loop_as_a_varying_copy() {
    assert_snapshot("search");
}

#[test]
fn an_unwritten_variable_carries_its_origin_to_the_store() {
    assert_snapshot("unwritten");
}

#[test]
fn shared_memory_is_probed_around_its_barrier() {
    assert_snapshot("tile");
}

#[test]
fn a_constant_array_becomes_a_table() {
    assert_snapshot("table");
}

#[test]
fn a_store_to_a_uniform_buffer_is_refused_by_lowering() {
    let text = source("search").replace("StorageBuffer", "Uniform");
    let module = Module::read("uniform", text.as_bytes()).unwrap();
    let error = lowered(&module, &ShaderOptions::default()).unwrap_err();
    assert!(
        matches!(&error, Error::Invalid(why) if why.contains("read-only")),
        "{error}"
    );
}
