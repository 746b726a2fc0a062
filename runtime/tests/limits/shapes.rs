//! Modules of any size, in the shapes that make compilers slow.

use std::sync::Arc;

use hornito_runtime::check::{Checks, Inspection};
use hornito_runtime::{
    AddressSpace, Dispatch, Error, Executor, Module, Shader, ShaderOptions, WorkerPool,
};
use rspirv::spirv::{
    AddressingModel, Capability, ExecutionMode, ExecutionModel, MAGIC_NUMBER, MemoryModel, Op,
};

/// Makes the assembly of a module whose length is proportional to the argument.
pub type Shape = fn(usize) -> String;
pub type Fixed = fn() -> String;

/// Shapes that are accepted at every size up to 30,000.
pub const SCALABLE: &[(&str, Shape)] = &[
    ("straight line", straight_line),
    ("nested conditionals", |size| {
        module("", &nested_conditionals(size), "")
    }),
    (
        "variables set around conditionals",
        variables_around_conditionals,
    ),
    ("nested calls", |size| call_chain(size, 1)),
    ("early returns", early_returns),
    ("long-lived variables", long_lived_variables),
    ("loops that feed each other", chained_loops),
    ("loop with many exits", |size| loop_with_exits(size, 1)),
    ("shift register", shift_register),
    ("switch with a phi", switch_with_phi),
    ("switch that falls through", falling_switch),
    ("variables set by a switch", switched_variables),
    ("accesses at one long sum", shared_offset),
    ("large unused arrays", unused_arrays),
    ("shared variables", shared_variables),
    ("extracts from one array", extracts),
];

/// Short modules that would cost gigabytes or hours, each with words from its refusal.
pub const EXPLOSIVE: &[(&str, Fixed, &str)] = &[
    (
        "calls that double",
        || call_chain(100, 2),
        "instructions after inlining",
    ),
    (
        "constants that double",
        doubling_constants,
        "lowering handles",
    ),
    (
        "loads of a large array",
        || large_array(|n| format!("%x{n} = OpLoad %array %variable")),
        "scalar operations",
    ),
    (
        "copies of a large array",
        || large_array(|_| "OpCopyMemory %variable %variable".into()),
        "scalar operations",
    ),
    (
        "inserts into a large array",
        || large_array(|n| format!("%x{n} = OpCompositeInsert %array %one %null 0")),
        "lowering handles",
    ),
    (
        "arrays of empty structs",
        empty_structs,
        "members and elements",
    ),
    (
        "values times exits of a loop",
        || loop_with_exits(3000, 3000),
        "carried out of loops",
    ),
    (
        "arithmetic in calls that double",
        || doubling_calls_of(ARITHMETIC, 14),
        "scalar operations",
    ),
    (
        "conditionals in calls that double",
        || doubling_calls_of(CONDITIONALS, 16),
        "scalar operations",
    ),
    (
        "nulls stored to a large array",
        || large_array(|_| "OpStore %variable %null".into()),
        "scalar operations",
    ),
    (
        "values out of nested loops",
        || values_in_nested_loops(250, 20_000),
        "carried out of loops",
    ),
    (
        "one value of millions of scalars",
        huge_value,
        "scalars in one value",
    ),
    (
        "large arrays that are indexed",
        || indexed_arrays(5, 100),
        "private memory",
    ),
    (
        "large arrays at fixed indices",
        fixed_indices,
        "private variables",
    ),
    (
        "registers that a loop keeps",
        registers_across_loops,
        "registers",
    ),
    (
        "a large array in registers",
        array_in_registers,
        "registers",
    ),
    (
        "groups times their targets",
        decoration_groups,
        "groups apply",
    ),
];

/// Reads assembly, and makes a shader as a pipeline does.
pub fn create(text: &str, is_checked: bool) -> Result<Shader, Error> {
    let checks = Checks::parse("all")
        .filter(|_| is_checked)
        .unwrap_or_default();
    Shader::new(
        Arc::new(Module::read("limits.spvasm", text.as_bytes())?),
        ShaderOptions {
            checks,
            ..Default::default()
        },
    )
}

/// Takes assembly to the end of its first dispatch. Only creating the shader may fail.
pub fn run(text: &str, is_checked: bool) -> Result<(), Error> {
    let shader = create(text, is_checked)?;
    let addresses = AddressSpace::default();
    let inspection = Inspection::new(false);
    let dispatch = Dispatch {
        inspection: Some(&inspection),
        ..Dispatch::new(&shader, [1; 3], &[], &addresses)
    };
    Executor::new(WorkerPool::new(1))
        .dispatch(&dispatch)
        .expect("a shader that has been created runs");
    Ok(())
}

/// A module with `body` as its entry point's, after which other functions may follow.
pub fn module(globals: &str, body: &str, functions: &str) -> String {
    format!(
        "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 4 1 1\n%void = OpTypeVoid\n%signature = OpTypeFunction %void
        %bool = OpTypeBool\n%t0 = OpTypeInt 32 0\n%one = OpConstant %t0 1\n%shared = OpTypePointer Workgroup %t0
        %local = OpTypePointer Function %t0\n%counter = OpVariable %shared Workgroup\n{globals}
        %main = OpFunction %void None %signature\n%entry = OpLabel\n{body}\nOpReturn\nOpFunctionEnd\n{functions}"
    )
}

pub fn repeat(numbers: impl Iterator<Item = usize>, line: impl Fn(usize) -> String) -> String {
    numbers.map(|number| line(number) + "\n").collect()
}

/// Something that no pass can remove, and a condition that none can foresee and that soon stays
/// false.
pub fn unknown(n: usize) -> String {
    format!(
        "%old{n} = OpAtomicIAdd %t0 %counter %one %one %one\n%go{n} = OpIEqual %bool %old{n} %one"
    )
}

/// Keeps a value alive.
fn publish(value: &str) -> String {
    format!("OpAtomicStore %counter %one %one {value}")
}

pub fn conditional(n: usize, arm: &str) -> String {
    format!(
        "{}\nOpSelectionMerge %end{n} None\nOpBranchConditional %go{n} %then{n} %end{n}\n%then{n} = OpLabel\n{arm}",
        unknown(n)
    )
}

pub fn straight_line(size: usize) -> String {
    let chain = repeat(1..=size, |n| {
        format!(
            "%sum{n} = OpIAdd %t0 %old{} %old0\n%old{n} = OpIMul %t0 %sum{n} %sum{n}",
            n - 1
        )
    });
    module(
        "",
        &format!("{}\n{chain}{}", unknown(0), publish(&format!("%old{size}"))),
        "",
    )
}

fn nested_conditionals(size: usize) -> String {
    let close = repeat((0..size).rev(), |n| {
        format!("OpBranch %end{n}\n%end{n} = OpLabel")
    });
    repeat(0..size, |n| conditional(n, "")) + &close
}

/// The ends of the conditionals are a chain of empty blocks, and the last passes on every variable.
fn variables_around_conditionals(size: usize) -> String {
    let arm = repeat(0..size, |n| format!("OpStore %v{n} %old{size}")) + &nested_conditionals(size);
    with_variables(
        size,
        &conditional(
            size,
            &format!("{arm}OpBranch %end{size}\n%end{size} = OpLabel"),
        ),
    )
}

/// Each of `depth` functions calls the next so many times.
fn call_chain(depth: usize, calls: usize) -> String {
    let functions = repeat(0..=depth, |n| {
        let call = |call| format!("%call{n}_{call} = OpFunctionCall %void %f{}", n + 1);
        let calls = repeat(0..if n < depth { calls } else { 0 }, call);
        format!(
            "%f{n} = OpFunction %void None %signature\n%start{n} = OpLabel\n{calls}OpReturn\nOpFunctionEnd"
        )
    });
    module("", "%call = OpFunctionCall %void %f0", &functions)
}

fn early_returns(size: usize) -> String {
    module(
        "",
        &repeat(0..size, |n| {
            conditional(n, &format!("OpReturn\n%end{n} = OpLabel"))
        }),
        "",
    )
}

/// Declares variables before `body`, and reads them all after it.
fn with_variables(count: usize, body: &str) -> String {
    let declare = repeat(0..count, |n| {
        format!("%v{n} = OpVariable %local Function %one")
    });
    let read = repeat(0..count, |n| {
        format!(
            "%last{n} = OpLoad %t0 %v{n}\n{}",
            publish(&format!("%last{n}"))
        )
    });
    module("", &format!("{declare}{body}\n{read}"), "")
}

fn long_lived_variables(size: usize) -> String {
    let arm = |n| {
        format!(
            "OpStore %v{n} %old{n}\n{}\nOpBranch %end{n}\n%end{n} = OpLabel",
            publish("%one")
        )
    };
    with_variables(size, &repeat(0..size, |n| conditional(n, &arm(n))))
}

/// A loop that runs `body` until its own condition fails.
fn repeating(n: usize, body: &str) -> String {
    format!(
        "OpBranch %head{n}\n%head{n} = OpLabel\nOpLoopMerge %exit{n} %next{n} None\nOpBranch %body{n}\n%body{n} = OpLabel
        {body}\nOpBranch %next{n}\n%next{n} = OpLabel\n{}\nOpBranchConditional %go{n} %head{n} %exit{n}\n%exit{n} = OpLabel",
        unknown(n)
    )
}

/// Adds variable `from` to variable `to`.
fn accumulate(to: usize, from: usize) -> String {
    format!(
        "%a{to} = OpLoad %t0 %v{to}\n%b{to} = OpLoad %t0 %v{from}\n%c{to} = OpIAdd %t0 %a{to} %b{to}\nOpStore %v{to} %c{to}"
    )
}

fn chained_loops(size: usize) -> String {
    with_variables(
        size + 1,
        &repeat(1..=size, |n| repeating(n, &accumulate(n, n - 1))),
    )
}

fn shift_register(size: usize) -> String {
    let shift = repeat(0..size, |n| {
        format!("%a{n} = OpLoad %t0 %v{}\nOpStore %v{n} %a{n}", n + 1)
    });
    with_variables(
        size + 1,
        &repeating(0, &format!("{shift}{}\nOpStore %v{size} %old1", unknown(1))),
    )
}

fn loop_with_exits(exits: usize, values: usize) -> String {
    let made = repeat(0..values, |n| {
        format!("%made{n} = OpAtomicIAdd %t0 %counter %one %one %one")
    });
    let breaks = repeat(1..=exits, |n| {
        format!(
            "{}\nOpBranchConditional %go{n} %exit0 %stay{n}\n%stay{n} = OpLabel",
            unknown(n)
        )
    });
    module(
        "",
        &(repeating(0, &(made + &breaks))
            + "\n"
            + &repeat(0..values, |n| publish(&format!("%made{n}")))),
        "",
    )
}

fn switch(cases: usize, case: impl Fn(usize) -> String) -> String {
    let targets = repeat(0..cases, |n| format!("{n} %case{n}"));
    let cases = repeat(0..cases, |n| {
        format!("%case{n} = OpLabel\n{}\n{}", unknown(n + 1), case(n))
    });
    format!(
        "{}\nOpSelectionMerge %end None\nOpSwitch %old0 %end {targets}{cases}%end = OpLabel\n",
        unknown(0)
    )
}

fn switch_with_phi(size: usize) -> String {
    let phi = format!(
        "%phi = OpPhi %t0 %one %entry {}",
        repeat(0..size, |n| format!("%old{} %case{n}", n + 1))
    );
    module(
        "",
        &(switch(size, |_| "OpBranch %end".into()) + &phi + &publish("%phi")),
        "",
    )
}

fn falling_switch(size: usize) -> String {
    let onward = |n| {
        if n + 1 < size {
            format!("OpBranch %case{}", n + 1)
        } else {
            "OpBranch %end".into()
        }
    };
    module("", &switch(size, onward), "")
}

fn switched_variables(size: usize) -> String {
    with_variables(
        size,
        &switch(size, |n| format!("OpStore %v{n} %old0\nOpBranch %end")),
    )
}

/// `%variable` is an array of so many words, of the type `%array`. `%element` points to one.
pub fn array(class: &str, words: usize) -> String {
    format!(
        "%length = OpConstant %t0 {words}\n%array = OpTypeArray %t0 %length\n%null = OpConstantNull %array
        %pointer = OpTypePointer {class} %array\n%element = OpTypePointer {class} %t0\n%variable = OpVariable %pointer {class}\n"
    )
}

fn shared_offset(size: usize) -> String {
    let terms = repeat(size..2 * size, unknown);
    let sums = repeat((1..size).rev(), |n| {
        format!("%old{n} = OpIAdd %t0 %old{} %old{}", 2 * n, 2 * n + 1)
    });
    let stores = repeat(0..size, |_| "OpStore %place %one".into());
    module(
        &array("Workgroup", 64),
        &format!("{terms}{sums}%place = OpAccessChain %element %variable %old1\n{stores}"),
        "",
    )
}

pub fn unused_arrays(size: usize) -> String {
    let variables = repeat(0..size, |n| format!("%v{n} = OpVariable %pointer Private"));
    let accesses = repeat(0..size, |n| {
        format!("%p{n} = OpAccessChain %element %v{n} %one\nOpStore %p{n} %one")
    });
    module(&(array("Private", 1 << 18) + &variables), &accesses, "")
}

fn shared_variables(size: usize) -> String {
    let types = "%half = OpTypeInt 16 0\n%zero = OpConstant %half 0\n%pointer = OpTypePointer Workgroup %half\n";
    let variables = repeat(0..size, |n| {
        format!("%v{n} = OpVariable %pointer Workgroup")
    });
    module(
        &format!("{types}{variables}"),
        &repeat(0..size, |n| format!("OpStore %v{n} %zero")),
        "",
    )
}

fn extracts(size: usize) -> String {
    let parts = repeat(0..size, |n| {
        format!(
            "%x{n} = OpCompositeExtract %t0 %null {n}\n{}",
            publish(&format!("%x{n}"))
        )
    });
    module(&array("Private", size), &parts, "")
}

fn large_array(instruction: fn(usize) -> String) -> String {
    module(
        &array("Private", 1 << 18),
        &repeat(0..1000, instruction),
        "",
    )
}

fn doubling_constants() -> String {
    let double = |n| {
        format!(
            "%t{n} = OpTypeStruct %t{0} %t{0}\n%c{n} = OpConstantComposite %t{n} %c{0} %c{0}",
            n - 1
        )
    };
    module(
        &format!("%c0 = OpConstant %t0 0\n{}", repeat(1..60, double)),
        "",
        "",
    )
}

fn empty_structs() -> String {
    let types = format!(
        "%empty = OpTypeStruct\n%wide = OpTypeStruct %t0 {}%length = OpConstant %t0 200000
        %array = OpTypeArray %wide %length\n%undefined = OpUndef %array",
        repeat(0..60_000, |_| "%empty".into())
    );
    module(&types, "%copy = OpCopyObject %array %undefined", "")
}

fn decoration_groups() -> String {
    let decorations = repeat(0..20_000, |n| format!("OpDecorate %group Offset {n}"));
    let targets = repeat(0..20_000, |_| "%one".into());
    module(
        &format!("{decorations}%group = OpDecorationGroup\nOpGroupDecorate %group {targets}"),
        "",
        "",
    )
}

/// Each product becomes dozens of operations.
const ARITHMETIC: &str = "%a = OpLoad %matrix %state\n%b = OpMatrixTimesMatrix %matrix %a %a
    %c = OpMatrixTimesMatrix %matrix %b %a\nOpStore %state %c";
/// Many blocks for few operations.
const CONDITIONALS: &str =
    "OpBranchConditional %flag %b1 %b2\n%b1 = OpLabel\nOpBranch %b2\n%b2 = OpLabel
    OpBranchConditional %flag %b3 %b4\n%b3 = OpLabel\nOpBranch %b4\n%b4 = OpLabel
    OpBranchConditional %flag %b5 %b6\n%b5 = OpLabel\nOpBranch %b6\n%b6 = OpLabel";

/// Inlines `body` 2 to the power of `depth` times, which is within the limit on instructions.
fn doubling_calls_of(body: &str, depth: usize) -> String {
    let types = "%float = OpTypeFloat 32\n%column = OpTypeVector %float 4\n%matrix = OpTypeMatrix %column 4
        %pointer = OpTypePointer Private %matrix\n%state = OpVariable %pointer Private\n%flag = OpUndef %bool";
    let functions = repeat(0..=depth, |n| {
        let calls = repeat(0..2, |call| {
            format!("%call{n}_{call} = OpFunctionCall %void %f{}", n + 1)
        });
        let code = if n < depth { &calls } else { body };
        format!(
            "%f{n} = OpFunction %void None %signature\n%start{n} = OpLabel\n{code}\nOpReturn\nOpFunctionEnd"
        )
    });
    module(types, "%call = OpFunctionCall %void %f0", &functions)
}

fn values_in_nested_loops(depth: usize, values: usize) -> String {
    let made = repeat(0..values, |n| {
        format!("%made{n} = OpAtomicIAdd %t0 %counter %one %one %one")
    });
    let (open, close): (Vec<_>, Vec<_>) = (0..depth)
        .map(|n| {
            repeating(n, "@")
                .split_once('@')
                .map(|(open, close)| (open.to_owned(), close.to_owned()))
                .unwrap()
        })
        .unzip();
    let close: String = close.into_iter().rev().collect();
    let published = repeat(0..values, |n| publish(&format!("%made{n}")));
    module(
        "",
        &format!("{}{made}{close}\n{published}", open.concat()),
        "",
    )
}

fn huge_value() -> String {
    let types = "%length = OpConstant %t0 2000000\n%array = OpTypeArray %t0 %length\n%null = OpConstantNull %array";
    module(types, "%copy = OpCopyObject %array %null", "")
}

/// A function with so many arrays of 256 KiB, which is called so many times.
pub fn indexed_arrays(count: usize, calls: usize) -> String {
    let declare = repeat(0..count, |n| {
        format!("%own{n} = OpVariable %pointer Function")
    });
    let access = |n| {
        format!(
            "%p{n} = OpAccessChain %element %own{n} %old0\n%x{n} = OpLoad %t0 %p{n}\nOpStore %counter %x{n}"
        )
    };
    let types = "%length = OpConstant %t0 65536\n%array = OpTypeArray %t0 %length
        %pointer = OpTypePointer Function %array\n%element = OpTypePointer Function %t0";
    let function = format!(
        "%f = OpFunction %void None %signature\n%start = OpLabel\n{declare}{}\n{}OpReturn\nOpFunctionEnd",
        unknown(0),
        repeat(0..count, access)
    );
    module(
        types,
        &repeat(0..calls, |n| format!("%call{n} = OpFunctionCall %void %f")),
        &function,
    )
}

/// Each of 1,024 invocations holds a mebibyte as one value.
fn array_in_registers() -> String {
    let body = "%whole = OpLoad %array %variable\nOpStore %variable %whole";
    module(&array("Private", 1 << 18), body, "").replace("LocalSize 4", "LocalSize 1024")
}

fn fixed_indices() -> String {
    let read = |name| {
        format!("%p{name} = OpAccessChain %element %{name} %one\n%x{name} = OpLoad %t0 %p{name}\n")
    };
    module(
        &(array("Private", 1 << 18) + "%other = OpVariable %pointer Private"),
        &(read("variable") + &read("other")),
        "",
    )
}

/// Each array's last use comes before the next is loaded, but the first must last for the loop's
/// next iteration.
fn registers_across_loops() -> String {
    let body =
        "OpStore %variable %first\n%second = OpLoad %array %variable\nOpStore %variable %second";
    let body = format!("%first = OpLoad %array %variable\n{}", repeating(0, body));
    module(&array("Private", 150_000), &body, "").replace("LocalSize 4", "LocalSize 1024")
}

/// A binary module that is just within the limit on instructions, so that only lowering it shows
/// too many operations.
pub fn longest_module() -> Vec<u8> {
    let products = 2_097_000;
    let [void, signature, word, main, label, undefined] = [1, 2, 3, 4, 5, 6];
    let mut words = vec![MAGIC_NUMBER, 0x1_0000, 0, undefined + products + 1, 0];
    let mut add = |op: Op, operands: &[u32]| {
        words.push(((operands.len() as u32 + 1) << 16) | op as u32);
        words.extend(operands);
    };
    add(Op::Capability, &[Capability::Shader as u32]);
    add(
        Op::MemoryModel,
        &[AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32],
    );
    add(
        Op::EntryPoint,
        &[
            ExecutionModel::GLCompute as u32,
            main,
            u32::from_le_bytes(*b"main"),
            0,
        ],
    );
    add(
        Op::ExecutionMode,
        &[main, ExecutionMode::LocalSize as u32, 1, 1, 1],
    );
    add(Op::TypeVoid, &[void]);
    add(Op::TypeFunction, &[signature, void]);
    add(Op::TypeInt, &[word, 32, 0]);
    add(Op::Function, &[void, main, 0, signature]);
    add(Op::Label, &[label]);
    add(Op::Undef, &[word, undefined]);
    for factor in undefined..undefined + products {
        add(Op::IMul, &[word, factor + 1, factor, factor]);
    }
    add(Op::Return, &[]);
    add(Op::FunctionEnd, &[]);
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}
