//! Modules at and past each stated limit, on a thread whose stack is too small for any recursion on their depth.

use std::fmt::Write;
use std::sync::Arc;

use crate::{AddressSpace, Dispatch, Error, Module, Shader, ShaderOptions};

/// Compiles a module with `globals` and with `body` as its entry point's, after which other functions may follow.
fn compile(globals: &str, body: &str, functions: &str) -> Result<(), Error> {
    let text = format!(
        "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 4 1 1\n%void = OpTypeVoid\n%signature = OpTypeFunction %void
        %bool = OpTypeBool\n%t0 = OpTypeInt 32 0\n%one = OpConstant %t0 1\n%shared = OpTypePointer Workgroup %t0
        %counter = OpVariable %shared Workgroup\n{globals}
        %main = OpFunction %void None %signature\n%entry = OpLabel\n{body}\nOpReturn\nOpFunctionEnd\n{functions}"
    );
    let work = move || {
        let shader = Shader::new(Arc::new(Module::read("limits.spvasm", text.as_bytes())?), ShaderOptions::default())?;
        shader.program(&Dispatch::new(&shader, [1; 3], &[], &AddressSpace::default()).launch()).map(|_| ())
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap()
}

fn repeat(levels: impl Iterator<Item = usize>, line: impl Fn(usize) -> String) -> String {
    levels.fold(String::new(), |mut text, level| {
        writeln!(text, "{}", line(level)).unwrap();
        text
    })
}

#[track_caller]
fn assert_refused(outcome: Result<(), Error>, quantity: &str) {
    assert!(matches!(&outcome, Err(Error::Limit { what, .. }) if what.contains(quantity)), "{outcome:?}");
}

#[test]
fn types_nest_up_to_their_limit() {
    let nested = |depth: usize| {
        let types = repeat(1..=depth, |level| match level % 2 {
            0 => format!("%t{level} = OpTypeStruct %t{}", level - 1),
            _ => format!("%t{level} = OpTypeArray %t{} %one", level - 1),
        });
        let body = format!("%variable = OpVariable %pointer Function\n%value = OpLoad %t{depth} %variable");
        compile(&format!("{types}%pointer = OpTypePointer Function %t{depth}"), &body, "")
    };
    assert_eq!(nested(512), Ok(()));
    assert_refused(nested(513), "nesting of a type");
    assert_refused(nested(20_000), "nesting of a type");
}

/// Something that no pass can remove, and a condition that none can foresee.
fn unknown(level: usize) -> String {
    format!("%old{level} = OpAtomicIAdd %t0 %counter %one %one %one\n%go{level} = OpIEqual %bool %old{level} %one")
}

#[test]
fn loops_nest_up_to_their_limit() {
    let nested = |depth: usize| {
        let open = repeat(0..depth, |n| {
            format!(
                "OpBranch %head{n}\n%head{n} = OpLabel\n{}\nOpLoopMerge %end{n} %next{n} None
                OpBranchConditional %go{n} %body{n} %end{n}\n%body{n} = OpLabel",
                unknown(n)
            )
        });
        let close = repeat((0..depth).rev(), |n| {
            format!("OpBranch %next{n}\n%next{n} = OpLabel\nOpBranch %head{n}\n%end{n} = OpLabel")
        });
        compile("", &(open + &close), "")
    };
    assert_eq!(nested(256), Ok(()));
    assert_refused(nested(257), "nesting of loops");
    assert_refused(nested(10_000), "nesting of loops");
}

#[test]
fn conditionals_and_calls_nest_to_any_depth() {
    const DEPTH: usize = 10_000;
    let open = repeat(0..DEPTH, |n| {
        format!(
            "{}\nOpSelectionMerge %end{n} None\nOpBranchConditional %go{n} %then{n} %end{n}\n%then{n} = OpLabel",
            unknown(n)
        )
    });
    assert_eq!(
        compile("", &(open + &repeat((0..DEPTH).rev(), |n| format!("OpBranch %end{n}\n%end{n} = OpLabel"))), ""),
        Ok(())
    );
    assert_eq!(call_chain(DEPTH, 1), Ok(()));
}

/// Each of `depth` functions calls the next so many times.
fn call_chain(depth: usize, calls: usize) -> Result<(), Error> {
    let functions = repeat(0..=depth, |n| {
        let calls = repeat(0..if n < depth { calls } else { 0 }, |call| {
            format!("%call{n}_{call} = OpFunctionCall %void %f{}", n + 1)
        });
        format!("%f{n} = OpFunction %void None %signature\n%start{n} = OpLabel\n{calls}OpReturn\nOpFunctionEnd")
    });
    compile("", "%call = OpFunctionCall %void %f0", &functions)
}

#[test]
fn calls_that_multiply_are_refused_before_they_are_inlined() {
    assert_refused(call_chain(100, 2), "after inlining");
}

#[test]
fn memory_is_limited() {
    let variable = |class: &str, words: u32| {
        let types = format!("%length = OpConstant %t0 {words}\n%array = OpTypeArray %t0 %length
            %pointer = OpTypePointer {class} %array\n%element = OpTypePointer {class} %t0\n%variable = OpVariable %pointer {class}");
        compile(&types, "%place = OpAccessChain %element %variable %one\nOpStore %place %one", "")
    };
    assert_eq!([variable("Private", 1 << 18), variable("Workgroup", 1 << 14)], [Ok(()), Ok(())]);
    assert_refused(variable("Private", (1 << 18) + 1), "variable");
    assert_refused(variable("Private", u32::MAX), "variable");
    assert_refused(variable("Workgroup", (1 << 14) + 1), "shared memory");
}

#[test]
fn the_id_bound_is_limited() {
    let mut module = include_bytes!("../../tests/double.spv").to_vec();
    module[12..16].copy_from_slice(&u32::MAX.to_le_bytes());
    assert_refused(Module::parse(&module).map(|_| ()), "id bound");
}
