//! Creating a shader is the only step that refuses it, and holds little memory.

use std::sync::Arc;

use hornito_runtime::check::{Checks, Inspection};
use hornito_runtime::observe::{Detail, Observer, Outline, Watcher};
use hornito_runtime::{
    AddressSpace, Dispatch, Error, Executor, Launch, Module, Shader, ShaderOptions, WorkerPool,
};

use super::meter::measure;
use super::shapes::explosive::{indexed_arrays, longest_module};
use super::shapes::scalable::{straight_line, unused_arrays};
use super::shapes::{array, conditional, create, module, repeat, run, unknown};

#[test]
fn a_type_error_in_a_function_is_found_at_creation() {
    let types = "%long = OpTypeInt 64 0\n%pair = OpTypeVector %t0 2\n%no = OpConstantFalse %bool
        %to_pair = OpTypePointer Workgroup %pair\n%both = OpVariable %to_pair Workgroup";
    let undominated = conditional(
        1,
        "%inner = OpIAdd %t0 %old1 %old1\nOpBranch %end1\n%end1 = OpLabel",
    );
    let faults = [
        "%x = OpIAdd %t0 %old0 %go0".to_owned(),
        "%x = OpIAdd %pair %old0 %old0".into(),
        "%x = OpLoad %t0 %old0".into(),
        "OpAssumeTrueKHR %old0".into(),
        "%x = OpAccessChain %shared %both %no".into(),
        "%x = OpCompositeExtract %t0 %old0 3".into(),
        "%x = OpUConvert %long %old0\nOpStore %counter %x".into(),
        format!("{undominated}\nOpStore %counter %inner"),
    ];
    assert!(
        create(
            &module(types, &format!("{}\n{undominated}", unknown(0)), ""),
            false
        )
        .is_ok()
    );
    for fault in faults {
        let error = create(
            &module(types, &format!("{}\n{fault}", unknown(0)), ""),
            false,
        )
        .err();
        assert!(
            matches!(&error, Some(Error::Invalid(why)) if why.contains(", at ")),
            "{fault}: {error:?}"
        );
    }
}

/// Asks for hooks, and ignores them.
struct Idle(Detail);

impl Watcher for Idle {}

impl Observer for Idle {
    fn detail(&self) -> Detail {
        self.0
    }

    fn watch<'a>(&'a self, _: &'a Launch<'a>, _: &'a Arc<Outline>) -> Box<dyn Watcher + 'a> {
        Box::new(Self(self.0))
    }
}

fn dispatch(
    shader: &Shader,
    workgroups: [u32; 3],
    observer: Option<&dyn Observer>,
) -> Result<(), Error> {
    let addresses = AddressSpace::default();
    let inspection = Inspection::new(false);
    let plain = Dispatch::new(shader, workgroups, &[], &addresses);
    Executor::new(WorkerPool::new(1)).dispatch(&Dispatch {
        inspection: Some(&inspection),
        observer,
        ..plain
    })
}

/// All the private memory in one array, beside a variable that only the optimiser keeps out of
/// memory.
fn full_private_memory() -> String {
    let body = format!(
        "%index = OpVariable %local Function\n{}\nOpStore %index %old0\n%at = OpLoad %t0 %index
        %place = OpAccessChain %element %variable %at\n%x = OpLoad %t0 %place\nOpStore %place %at\nOpStore %counter %x",
        unknown(0)
    );
    module(&array("Private", 1 << 18), &body, "")
}

/// A value that is past the limit on scalars, and that only an observer would look at.
fn unused_huge_value() -> String {
    module(
        "%length = OpConstant %t0 2000000\n%array = OpTypeArray %t0 %length",
        "%x = OpUndef %array",
        "",
    )
}

/// A table of 16 KiB that is copied to be indexed in each of 100 places, as glslang does it.
fn copied_tables() -> String {
    let types = format!(
        "%length = OpConstant %t0 4096\n%array = OpTypeArray %t0 %length\n%pointer = OpTypePointer Function %array
        %table = OpConstantComposite %array {}",
        "%one ".repeat(4096)
    );
    let declare = repeat(0..100, |n| {
        format!("%copy{n} = OpVariable %pointer Function")
    });
    let read = |n| {
        format!(
            "OpStore %copy{n} %table\n%p{n} = OpAccessChain %local %copy{n} %old0
            %x{n} = OpLoad %t0 %p{n}\nOpStore %counter %x{n}"
        )
    };
    module(
        &types,
        &format!("{declare}{}\n{}", unknown(0), repeat(0..100, read)),
        "",
    )
}

#[test]
fn copies_of_a_constant_table_are_not_private_memory() {
    assert_eq!(run(&copied_tables(), false), Ok(()));
}

#[test]
fn the_longest_module_that_is_lowered_is_refused_within_256_mebibytes() {
    let bytes = longest_module();
    let (outcome, held) =
        measure(|| Shader::new(Arc::new(Module::parse(&bytes)?), ShaderOptions::default()));
    super::assert_refused(outcome, "scalar operations");
    assert!(held < 256 << 20, "{held} bytes");
}

#[test]
fn a_shader_that_has_been_created_runs_however_it_is_compiled() {
    let shapes = [
        ("full private memory", full_private_memory()),
        ("indexed arrays", indexed_arrays(4, 2)),
        ("unused arrays", unused_arrays(50)),
        ("unused huge value", unused_huge_value()),
    ];
    for (name, text) in shapes {
        let module = Arc::new(Module::read("limits.spvasm", text.as_bytes()).unwrap());
        for optimize in [true, false] {
            let plain = Shader::new(
                module.clone(),
                ShaderOptions {
                    optimize,
                    ..Default::default()
                },
            )
            .unwrap();
            let checked = plain.with_checks(Checks::parse("all").unwrap());
            for shader in [&plain, &checked] {
                let outcomes = [
                    dispatch(shader, [1; 3], None),
                    dispatch(shader, [1, 3, 1], None),
                    dispatch(shader, [1; 3], Some(&Idle(Detail::Blocks))),
                    dispatch(shader, [1; 3], Some(&Idle(Detail::Events))),
                ];
                assert!(
                    outcomes.iter().all(Result::is_ok),
                    "{name}, optimised: {optimize}: {outcomes:?}"
                );
            }
        }
    }
}

#[test]
fn shaders_that_are_never_dispatched_share_a_budget_and_still_run() {
    // Each has a mebibyte and more of IR.
    let module = Arc::new(Module::read("limits.spvasm", straight_line(10_000).as_bytes()).unwrap());
    let (shaders, bytes) = measure(|| {
        (0..60)
            .map(|_| Shader::new(module.clone(), Default::default()).unwrap())
            .collect::<Vec<_>>()
    });
    assert!(bytes < 40 << 20, "{bytes} bytes");
    assert_eq!(
        [&shaders[0], &shaders[59]].map(|shader| dispatch(shader, [1; 3], None)),
        [Ok(()), Ok(())]
    );
}
