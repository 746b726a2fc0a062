//! Reductions, changes of use, functions of each element, and large matrices as ordinary values.

use super::program::{Holders, Program, elements, matrix};
use crate::harness::{Case, Gpu, Outcome, noise};

/// Who holds a matrix, and its sides. The first is what a GPU's matrix unit takes, and the second
/// has fewer elements than holders.
const SETTINGS: [(Holders, [u32; 2]); 6] = [
    (Holders::Subgroup(8), [16, 32]),
    (Holders::Subgroup(128), [8, 8]),
    (Holders::Subgroup(8), [48, 16]),
    (Holders::Subgroup(64), [16, 80]),
    (Holders::Workgroup(64), [32, 48]),
    (Holders::Workgroup(256), [64, 16]),
];

fn reduces(gpu: &Gpu, holders: Holders, [rows, columns]: [u32; 2]) -> Outcome {
    let doubled = [2 * rows, 2 * columns];
    let src = noise((4 * rows * columns) as usize);
    // The mode, the sides of the source and of the result, and the elements that an element sums.
    type Reach = fn(u32, u32, u32, u32) -> bool;
    let modes: [(u32, [u32; 2], [u32; 2], Reach); 4] = [
        (
            1,
            [rows, columns],
            [rows, 2 * columns],
            |row, _, other, _| other == row,
        ),
        (
            2,
            [rows, columns],
            [2 * rows, columns],
            |_, column, _, other| other == column,
        ),
        (3, [rows, columns], [2 * rows, 2 * columns], |_, _, _, _| {
            true
        }),
        (4, doubled, [rows, columns], |row, column, y, x| {
            [y / 2, x / 2] == [row, column]
        }),
    ];
    for (mode, source, result, reaches) in modes {
        let program = Program {
            declarations: matrix("S", source, 2) + &matrix("R", result, 2),
            body: format!(
                "%s = OpCooperativeMatrixLoadKHR %S %from %n0 %n{}
                %r = OpCooperativeMatrixReduceNV %R %s {mode} %add OpCooperativeMatrixStoreKHR %to %r %n0 %n{}",
                source[1], result[1]
            ),
            functions: "%add = OpFunction %uint None %Combine %x = OpFunctionParameter %uint
                %y = OpFunctionParameter %uint %adding = OpLabel %sum = OpIAdd %uint %x %y
                OpReturnValue %sum OpFunctionEnd".into(),
            ..Program::default()
        };
        let sum = |row, column| {
            let places = 0..source[0] * source[1];
            let reached = places.filter(|at| reaches(row, column, at / source[1], at % source[1]));
            reached
                .map(|at| src[at as usize])
                .fold(0, u32::wrapping_add)
        };
        let kernel = program.kernel(gpu, holders, &["cooperative_matrix_reductions"])?;
        kernel.check(gpu, &src, elements(result, sum))?;
    }
    Ok(())
}

/// Each column adds up to 17. Halves are 2 apart from 2,048 on, so a running sum of the columns
/// would round at each later step, where sums of pairs are all exact.
fn sums_halves_in_pairs(gpu: &Gpu) -> Outcome {
    let sides = [16, 256];
    let program = Program {
        declarations: matrix("S", sides, 2),
        body: "%s = OpCooperativeMatrixLoadKHR %S %from %n0 %n256
            %r = OpCooperativeMatrixReduceNV %S %s 3 %add OpCooperativeMatrixStoreKHR %to %r %n0 %n256"
            .into(),
        functions: "%add = OpFunction %uint None %Combine %x = OpFunctionParameter %uint
            %y = OpFunctionParameter %uint %adding = OpLabel %sum = OpIAdd %uint %x %y
            %narrow = OpConvertUToF %half %sum %rounded = OpConvertFToU %uint %narrow
            OpReturnValue %rounded OpFunctionEnd"
            .into(),
        ..Program::default()
    };
    let src = elements(sides, |row, _| if row == 0 { 2 } else { 1 });
    let kernel = program.kernel(
        gpu,
        Holders::Workgroup(64),
        &["cooperative_matrix_reductions"],
    )?;
    kernel.check(gpu, &src, elements(sides, |_, _| 17 * 256))
}

fn changes_use(gpu: &Gpu, holders: Holders, sides: [u32; 2]) -> Outcome {
    let [rows, columns] = sides;
    let src: Vec<u32> = (0..rows * columns).collect();
    let converts = "%f = OpConvertUToF %F %s %r = OpConvertFToU %R %f";
    for (code, role, transposes) in [
        ("%r = OpCooperativeMatrixConvertNV %R %s", 0, false),
        ("%r = OpCooperativeMatrixConvertNV %R %s", 1, false),
        ("%r = OpCooperativeMatrixTransposeNV %R %s", 1, true),
        (converts, 0, false),
        (
            "%f = OpConvertUToF %F %s %r = OpCooperativeMatrixTransposeNV %R %f",
            1,
            true,
        ),
    ] {
        let result = if transposes { [columns, rows] } else { sides };
        let floats = matrix("F", sides, 2).replace("%uint", "%float");
        let program = Program {
            declarations: matrix("S", sides, 2) + &matrix("R", result, role) + &floats,
            body: format!(
                "%s = OpCooperativeMatrixLoadKHR %S %from %n0 %n{columns} {code}
                OpCooperativeMatrixStoreKHR %to %r %n0 %n{}",
                result[1]
            ),
            ..Program::default()
        };
        let element = |row, column| {
            if transposes {
                column * columns + row
            } else {
                row * columns + column
            }
        };
        let kernel = program.kernel(gpu, holders, &["cooperative_matrix_conversions"])?;
        kernel.check(gpu, &src, elements(result, element))?;
    }
    Ok(())
}

/// The function returns early for some elements, and takes a number and a second matrix.
fn maps_elements(gpu: &Gpu, holders: Holders, sides: [u32; 2]) -> Outcome {
    let [rows, columns] = sides;
    let src = noise((rows * columns) as usize);
    for role in [0, 2] {
        let program = Program {
            declarations: matrix("M", sides, role),
            body: format!(
                "%s = OpCooperativeMatrixLoadKHR %M %from %n0 %n{columns}
                %t = OpCooperativeMatrixLoadKHR %M %from %n1 %n{rows}
                %r = OpCooperativeMatrixPerElementOpNV %M %s %map %n1000 %t
                OpCooperativeMatrixStoreKHR %to %r %n0 %n{columns}"
            ),
            functions: "%map = OpFunction %uint None %Map %row = OpFunctionParameter %uint
                %column = OpFunctionParameter %uint %own = OpFunctionParameter %uint
                %scale = OpFunctionParameter %uint %other = OpFunctionParameter %uint %mapping = OpLabel
                %is_below = OpULessThan %bool %column %row OpSelectionMerge %above None
                OpBranchConditional %is_below %below %above %below = OpLabel OpReturnValue %other
                %above = OpLabel %scaled = OpIMul %uint %row %scale %moved = OpIAdd %uint %scaled %column
                %mixed = OpBitwiseXor %uint %moved %own OpReturnValue %mixed OpFunctionEnd".into(),
            ..Program::default()
        };
        let element = |row: u32, column: u32| match column < row {
            true => src[(column * rows + row) as usize],
            false => (row * 1000 + column) ^ src[(row * columns + column) as usize],
        };
        let kernel =
            program.kernel(gpu, holders, &["cooperative_matrix_per_element_operations"])?;
        kernel.check(gpu, &src, elements(sides, element))?;
    }
    Ok(())
}

/// Two matrices swap places round a loop. One goes through a structure, a call, a selection and
/// one of its components on the way.
fn keeps_values_apart(gpu: &Gpu, holders: Holders, sides: [u32; 2]) -> Outcome {
    let columns = sides[1];
    let program = Program {
        declarations: matrix("M", sides, 2)
            + "%Two = OpTypeStruct %M %uint %M %to_two = OpTypePointer Function %Two
            %Twice = OpTypeFunction %M %M %sevens = OpConstantComposite %M %n7 %zeros = OpConstantNull %Two",
        variables: "%kept = OpVariable %to_two Function".into(),
        body: format!(
            "%s = OpCooperativeMatrixLoadKHR %M %from %n0 %n{columns} OpBranch %loop %loop = OpLabel
            %i = OpPhi %uint %n0 %entry %next %loop %a = OpPhi %M %s %entry %chosen %loop %b = OpPhi %M %sevens %entry %a %loop
            %two = OpCompositeConstruct %Two %a %i %b OpStore %kept %two %again = OpLoad %Two %kept
            %second = OpCompositeExtract %M %again 2 %doubled = OpFunctionCall %M %twice %second
            %first = OpCompositeExtract %M %again 0 %sum = OpIAdd %M %doubled %first
            %own = OpCompositeExtract %uint %sum 0 %spoilt = OpCompositeInsert %M %n5 %sum 0
            %mended = OpCompositeInsert %M %own %spoilt 0
            %is_odd = OpIEqual %bool %i %n1 %changed = OpCompositeInsert %Two %mended %two 2
            %either = OpSelect %Two %is_odd %zeros %changed %chosen = OpCompositeExtract %M %either 2
            %next = OpIAdd %uint %i %n1 %more = OpULessThan %bool %next %n5
            OpLoopMerge %done %loop None OpBranchConditional %more %loop %done %done = OpLabel
            %r = OpISub %M %chosen %b OpCooperativeMatrixStoreKHR %to %r %n0 %n{columns}"
        ),
        functions: "%twice = OpFunction %M None %Twice %given = OpFunctionParameter %M %doubling = OpLabel
            %result = OpMatrixTimesScalar %M %given %n2 OpReturnValue %result OpFunctionEnd".into(),
        ..Program::default()
    };
    let src = noise((sides[0] * columns) as usize);
    let element = |&first: &u32| {
        let next = |i, a: u32, b: u32| {
            if i == 1 {
                0
            } else {
                b.wrapping_mul(2).wrapping_add(a)
            }
        };
        let (a, b) = (0..4).fold((first, 7), |(a, b), i| (next(i, a, b), a));
        next(4, a, b).wrapping_sub(b)
    };
    program
        .kernel(gpu, holders, &[])?
        .check(gpu, &src, src.iter().map(element))
}

/// Spelt out for each component, this would be past the limit on a shader's operations.
fn multiplies_the_largest(gpu: &Gpu) -> Outcome {
    let program = Program {
        declarations: matrix("A", [16, 1024], 0) + &matrix("B", [1024, 1024], 1) + &matrix("C", [16, 1024], 2)
            + "%zeros = OpConstantNull %C",
        body: "%a = OpCooperativeMatrixLoadKHR %A %from %n0 %n4 %b = OpCooperativeMatrixLoadKHR %B %from %n0 %n8
            %c = OpCooperativeMatrixMulAddKHR %C %a %b %zeros OpCooperativeMatrixStoreKHR %to %c %n0 %n1024".into(),
        ..Program::default()
    };
    let src = noise(9 * 1024);
    let element = |row: u32, column: u32| {
        let term = |step: u32| {
            src[(4 * row + step) as usize].wrapping_mul(src[(8 * step + column) as usize])
        };
        (0..1024).map(term).fold(0, u32::wrapping_add)
    };
    program.kernel(gpu, Holders::Workgroup(64), &[])?.check(
        gpu,
        &src,
        elements([16, 1024], element),
    )
}

pub fn cases() -> Vec<Case> {
    type Body = fn(&Gpu, Holders, [u32; 2]) -> Outcome;
    let bodies: [(&str, Body); 4] = [
        ("reduce", reduces),
        ("change_use", changes_use),
        ("per_element", maps_elements),
        ("values", keeps_values_apart),
    ];
    let mut cases = vec![
        Case::new("cooperative.largest", multiplies_the_largest),
        Case::new("cooperative.reduce.halves", sums_halves_in_pairs).hornito_only(),
    ];
    for (name, body) in bodies {
        cases.extend(SETTINGS.map(|(holders, [rows, columns])| {
            let name = format!("cooperative.{name}.{}.{rows}x{columns}", holders.name());
            Case::new(name, move |gpu| body(gpu, holders, [rows, columns]))
        }));
    }
    cases
}
