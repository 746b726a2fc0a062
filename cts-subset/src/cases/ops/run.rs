//! Chooses an instruction's operands, runs it in every form, and compares the results with its
//! model.

use std::collections::BTreeMap;

use ash::vk;

use super::shader::{Form, LANES, Writer};
use super::{Expect, Op};
use crate::harness::{Gpu, Kernel, Outcome, Scalar, Value, compile, ensure};

/// Every combination of operands is tried if there are no more than this many; otherwise a sample
/// of this size.
const ROWS: usize = 1024;

/// The instructions among the tables' that `OpSpecConstantOp` takes in a shader.
const SPECIALIZABLE: &str = "SConvert UConvert FConvert SNegate Not IAdd ISub IMul UDiv SDiv UMod SRem SMod \
    ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd VectorShuffle \
    CompositeExtract CompositeInsert LogicalOr LogicalAnd LogicalNot LogicalEqual LogicalNotEqual Select IEqual \
    INotEqual ULessThan SLessThan UGreaterThan SGreaterThan ULessThanEqual SLessThanEqual UGreaterThanEqual \
    SGreaterThanEqual QuantizeToF16";

struct Row {
    operands: Vec<Value>,
    expected: Vec<Expect>,
}

/// Blocks of up to [`LANES`] rows, which run with the operands in the given forms.
struct Section<'a> {
    forms: Vec<Form>,
    blocks: Vec<Vec<&'a Row>>,
}

impl Expect {
    fn admits(self, actual: Value) -> bool {
        match self {
            Self::Int(x) => actual == actual.ty.wrap(x as u64),
            Self::Float(x) if x.is_nan() => actual.float().is_nan(),
            Self::Float(x) => actual == actual.ty.number(x),
            Self::Within(low, high) => (low..=high).contains(&actual.float()),
        }
    }

    fn may_be_denormal(self, ty: Scalar) -> bool {
        match self {
            Self::Int(x) => ty.wrap(x as u64).is_denormal(),
            Self::Float(x) | Self::Within(x, _) => x != 0.0 && x.abs() < ty.smallest_normal(),
        }
    }
}

pub fn check(gpu: &Gpu, op: &Op) -> Outcome {
    let modes = float_modes(gpu, op);
    let rows = rows(op, |ty| modes.contains(&("DenormPreserve", ty.width())));
    ensure!(
        rows.len() >= 2,
        "the model defines only {} results",
        rows.len()
    );
    // The optimiser in Debian 12's validation layer crashes or makes invalid modules when it
    // specialises these.
    let is_scalar = op
        .operands
        .iter()
        .chain([&op.result])
        .all(|ty| ty.scalars().len() == 1);
    let trips_layer = gpu.is_validated && (!is_scalar || op.instruction == "QuantizeToF16");
    let specializable = SPECIALIZABLE.split(' ').any(|name| name == op.instruction) && !trips_layer;
    let sections = sections(op, &rows, specializable);

    let mut writer = Writer::new(op);
    let mut lanes = Vec::new();
    for Section { forms, blocks } in &sections {
        writer.section(forms, &blocks[0][0].operands, blocks.len());
        lanes.extend(
            blocks
                .iter()
                .flat_map(|block| block.iter().cycle().take(LANES))
                .map(|&row| (forms, row)),
        );
    }
    let mut kernel = Kernel::new(compile::assemble(&writer.finish(&modes))?);
    kernel.options.specialization = writer.specialization;
    let types = op.result.scalars();
    let src: Vec<u64> = lanes
        .iter()
        .flat_map(|(_, row)| &row.operands)
        .map(|value| value.bits)
        .collect();
    let dst = kernel.run(
        gpu,
        &src,
        &vec![0xdead_beef_dead_beef_u64; lanes.len() * types.len()],
    )?;

    let mut first_errors = BTreeMap::new();
    for ((forms, Row { operands, expected }), slots) in
        lanes.into_iter().zip(dst.chunks(types.len()))
    {
        let actual = || {
            types
                .iter()
                .zip(slots)
                .map(|(&ty, &bits)| Value { ty, bits })
        };
        if !actual()
            .zip(expected)
            .all(|(value, expect)| value == value.ty.wrap(value.bits) && expect.admits(value))
        {
            let actual: Vec<_> = actual().collect();
            let describe =
                || format!("\n  {forms:?}: {operands:?} gave {actual:?}, not {expected:x?}");
            first_errors
                .entry(format!("{forms:?}"))
                .or_insert_with(describe);
        }
    }
    ensure!(
        first_errors.is_empty(),
        "the first wrong result of each form:{}",
        first_errors.values().cloned().collect::<String>()
    );
    Ok(())
}

/// The modes that pin down the behaviour of each float type in `op`. Denormals are kept if the
/// device can.
fn float_modes(gpu: &Gpu, op: &Op) -> Vec<(&'static str, u32)> {
    let controls = gpu.query::<vk::PhysicalDeviceVulkan12Properties<'_>>();
    let scalars: Vec<Scalar> = op
        .operands
        .iter()
        .chain([&op.result])
        .flat_map(|ty| ty.scalars())
        .collect();
    let widths = [
        (16, controls.shader_denorm_preserve_float16),
        (32, controls.shader_denorm_preserve_float32),
        (64, controls.shader_denorm_preserve_float64),
    ];
    let mut modes = Vec::new();
    for (width, denormals) in widths
        .into_iter()
        .filter(|&(width, _)| scalars.contains(&Scalar::Float(width)))
    {
        modes.extend([
            ("SignedZeroInfNanPreserve", width),
            ("RoundingModeRTE", width),
        ]);
        modes.extend((denormals == vk::TRUE).then_some(("DenormPreserve", width)));
    }
    modes
}

/// Operands for which the result is defined, in a fixed but shuffled order.
fn rows(op: &Op, keeps_denormals: impl Fn(Scalar) -> bool) -> Vec<Row> {
    let scalars = op
        .operands
        .iter()
        .enumerate()
        .flat_map(|(i, ty)| ty.scalars().into_iter().map(move |ty| (i, ty)));
    let mut domains: Vec<Vec<Value>> = scalars.map(|(i, ty)| (op.domain)(i, ty)).collect();
    domains.iter_mut().for_each(|domain| {
        domain.retain(|value| !value.is_denormal() || keeps_denormals(value.ty))
    });
    let combinations = domains
        .iter()
        .fold(1, |count: usize, domain| count.saturating_mul(domain.len()));
    let mut random = fastrand::Rng::with_seed(1);
    let types = op.result.scalars();
    let row = |mut number: usize| {
        let pick = |domain: &Vec<Value>| {
            let index = if combinations <= ROWS {
                number % domain.len()
            } else {
                random.usize(..domain.len())
            };
            number /= domain.len();
            domain[index]
        };
        let operands: Vec<Value> = domains.iter().map(pick).collect();
        let expected = (op.model)(&operands)?;
        assert_eq!(
            expected.len(),
            types.len(),
            "the model's result does not fit its type"
        );
        let flushed =
            |(expect, &ty): (&Expect, &Scalar)| expect.may_be_denormal(ty) && !keeps_denormals(ty);
        (!expected.iter().zip(&types).any(flushed)).then_some(Row { operands, expected })
    };
    let mut rows: Vec<Row> = (0..combinations.min(ROWS)).filter_map(row).collect();
    random.shuffle(&mut rows);
    rows
}

fn sections<'a>(op: &Op, rows: &'a [Row], specializable: bool) -> Vec<Section<'a>> {
    let count = op.operands.len();
    let all: Vec<&Row> = rows.iter().collect();
    let mut sections = vec![
        Section {
            forms: vec![Form::Varying; count],
            blocks: all.chunks(LANES).map(<[_]>::to_vec).collect(),
        },
        Section {
            forms: vec![Form::Uniform; count],
            blocks: all.iter().map(|&row| vec![row]).collect(),
        },
    ];
    // Each block with a constant takes code of its own, so instructions with many scalars get fewer
    // of them.
    let budget = (96 / (rows[0].operands.len() + rows[0].expected.len())).max(2);
    for form in [Form::Constant]
        .into_iter()
        .chain(specializable.then_some(Form::Specialized))
    {
        let section = |&row| Section {
            forms: vec![form; count],
            blocks: vec![vec![row]],
        };
        sections.extend(all.iter().take(budget).map(section));
    }
    let mut start = 0;
    for (fixed, ty) in op.operands.iter().enumerate().filter(|_| count > 1) {
        let range = start..start + ty.scalars().len();
        start = range.end;
        let mut by_value: BTreeMap<Vec<u64>, Vec<&Row>> = BTreeMap::new();
        for row in rows {
            by_value
                .entry(
                    row.operands[range.clone()]
                        .iter()
                        .map(|value| value.bits)
                        .collect(),
                )
                .or_default()
                .push(row);
        }
        let forms = |form| {
            (0..count)
                .map(|i| if i == fixed { form } else { Form::Varying })
                .collect()
        };
        let blocks: Vec<_> = by_value.into_values().take(64).collect();
        let section = |block: &Vec<_>| Section {
            forms: forms(Form::Constant),
            blocks: vec![block.clone()],
        };
        sections.extend(blocks.iter().take(budget).map(section));
        sections.push(Section {
            forms: forms(Form::Uniform),
            blocks,
        });
    }
    sections
}
