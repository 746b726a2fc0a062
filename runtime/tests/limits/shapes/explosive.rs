//! Short modules that must be refused before they cost gigabytes or hours.

use rspirv::spirv::{
    AddressingModel, Capability, ExecutionMode, ExecutionModel, MAGIC_NUMBER, MemoryModel, Op,
};

use super::scalable::{call_chain, loop_with_exits};
use super::{array, module, publish, repeat, repeating, unknown};

pub struct Explosive {
    pub name: &'static str,
    /// Makes its assembly.
    pub text: fn() -> String,
    /// Words from the name of the limit that refuses it.
    pub quantity: &'static str,
}

pub const EXPLOSIVE: &[Explosive] = &[
    Explosive {
        name: "calls that double",
        text: || call_chain(100, 2),
        quantity: "instructions after inlining",
    },
    Explosive {
        name: "constants that double",
        text: doubling_constants,
        quantity: "lowering handles",
    },
    Explosive {
        name: "loads of a large array",
        text: || large_array(|n| format!("%x{n} = OpLoad %array %variable")),
        quantity: "scalar operations",
    },
    Explosive {
        name: "copies of a large array",
        text: || large_array(|_| "OpCopyMemory %variable %variable".into()),
        quantity: "scalar operations",
    },
    Explosive {
        name: "inserts into a large array",
        text: || large_array(|n| format!("%x{n} = OpCompositeInsert %array %one %null 0")),
        quantity: "lowering handles",
    },
    Explosive {
        name: "arrays of empty structs",
        text: empty_structs,
        quantity: "members and elements",
    },
    Explosive {
        name: "values times exits of a loop",
        text: || loop_with_exits(3000, 3000),
        quantity: "carried out of loops",
    },
    Explosive {
        name: "arithmetic in calls that double",
        text: || doubling_calls_of(ARITHMETIC, 14),
        quantity: "scalar operations",
    },
    Explosive {
        name: "conditionals in calls that double",
        text: || doubling_calls_of(CONDITIONALS, 16),
        quantity: "scalar operations",
    },
    Explosive {
        name: "nulls stored to a large array",
        text: || large_array(|_| "OpStore %variable %null".into()),
        quantity: "scalar operations",
    },
    Explosive {
        name: "values out of nested loops",
        text: || values_in_nested_loops(250, 20_000),
        quantity: "carried out of loops",
    },
    Explosive {
        name: "one value of millions of scalars",
        text: huge_value,
        quantity: "scalars in one value",
    },
    Explosive {
        name: "large arrays that are indexed",
        text: || indexed_arrays(5, 100),
        quantity: "private memory",
    },
    Explosive {
        name: "large arrays at fixed indices",
        text: fixed_indices,
        quantity: "private variables",
    },
    Explosive {
        name: "registers that a loop keeps",
        text: registers_across_loops,
        quantity: "registers",
    },
    Explosive {
        name: "a large array in registers",
        text: array_in_registers,
        quantity: "registers",
    },
    Explosive {
        name: "groups times their targets",
        text: decoration_groups,
        quantity: "groups apply",
    },
];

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
