//! Loads and stores through random tensor layouts and views, against the formulas of
//! `SPV_NV_cooperative_matrix2`.

use fastrand::Rng;

use super::program::{Holders, Program, elements, matrix};
use crate::harness::{Case, Gpu, Outcome, noise};

const SIDES: [u32; 2] = [16, 32];
const CLAMP_VALUE: u32 = 77;
/// What a matrix holds before it is loaded.
const OLD: u32 = 99;
/// Enough for any tensor here.
const WORDS: usize = 1 << 14;
/// What [`Kernel::check`](crate::harness::Kernel::check) leaves where nothing is stored.
const UNTOUCHED: u32 = 0xdead_beef;

// The tensor clamp modes.
const CONSTANT: u32 = 1;
const TO_EDGE: u32 = 2;
const REPEAT: u32 = 3;
const MIRRORED: u32 = 4;

struct Axis {
    block: u32,
    dimension: u32,
    offset: i32,
    span: u32,
}

struct View {
    /// Absent if they are the spans.
    dimensions: Option<Vec<u32>>,
    permutation: Vec<usize>,
    /// The first row, the rows, the first column and the columns.
    clip: [u32; 4],
}

struct Tensor {
    axes: Vec<Axis>,
    mode: u32,
    view: Option<View>,
}

enum Place {
    Clipped,
    Outside,
    /// The number of the block, and each coordinate.
    Inside(u32, Vec<u32>),
}

/// `count` numbers whose product is the number of a matrix's elements.
fn factors(random: &mut Rng, count: usize) -> Vec<u32> {
    let mut factors = vec![1; count];
    for _ in 0..(SIDES[0] * SIDES[1]).ilog2() {
        factors[random.usize(..count)] *= 2;
    }
    factors
}

/// The coordinates of `index`, where the axes go from the outermost to the innermost in `order`.
fn split(mut index: u32, dimensions: &[u32], order: &[usize]) -> Vec<u32> {
    let mut coordinates = vec![0; dimensions.len()];
    for &axis in order.iter().rev() {
        coordinates[axis] = index % dimensions[axis];
        index /= dimensions[axis];
    }
    coordinates
}

fn join(coordinates: &[u32], dimensions: &[u32]) -> u32 {
    coordinates
        .iter()
        .zip(dimensions)
        .fold(0, |index, (coordinate, size)| index * size + coordinate)
}

fn constants(numbers: impl IntoIterator<Item = u32>) -> String {
    numbers
        .into_iter()
        .map(|it| format!(" %n{it}"))
        .collect::<Vec<_>>()
        .concat()
}

impl Tensor {
    fn random(random: &mut Rng, rank: usize, mode: u32, has_blocks: bool) -> Self {
        let spans = if rank == 2 && random.bool() {
            SIDES.to_vec()
        } else {
            factors(random, rank)
        };
        let axis = |span: u32| Axis {
            block: if has_blocks { random.u32(1..4) } else { 1 },
            dimension: (span + random.u32(..3)).saturating_sub(1).max(2),
            offset: random.i32(-2..=2) * i32::from(span > 4),
            span,
        };
        let axes = spans.into_iter().map(axis).collect();
        let view = (random.u32(..3) > 0).then(|| {
            let own_rank = random.usize(1..=5);
            let dimensions = random.bool().then(|| factors(random, own_rank));
            let mut permutation = Vec::from_iter(0..dimensions.as_ref().map_or(rank, Vec::len));
            random.shuffle(&mut permutation);
            let clip = if random.bool() {
                [0, u32::MAX, 0, u32::MAX]
            } else {
                [1, 13, 3, 21]
            };
            View {
                dimensions,
                permutation,
                clip,
            }
        });
        Self { axes, mode, view }
    }

    fn place(&self, mut row: u32, mut column: u32, mode: u32) -> Place {
        let spans: Vec<u32> = self.axes.iter().map(|axis| axis.span).collect();
        let mut index = row * SIDES[1] + column;
        if let Some(View {
            dimensions,
            permutation,
            clip: [top, rows, left, columns],
        }) = &self.view
        {
            if row < *top || row - top >= *rows || column < *left || column - left >= *columns {
                return Place::Clipped;
            }
            row -= top;
            column -= left;
            let dimensions = dimensions.as_ref().unwrap_or(&spans);
            index = join(
                &split(
                    row * SIDES[1].min(*columns) + column,
                    dimensions,
                    permutation,
                ),
                dimensions,
            );
        }
        let in_slice = split(index, &spans, &Vec::from_iter(0..spans.len()));
        let mut coordinates = Vec::new();
        let mut block = 0;
        for (axis, position) in self.axes.iter().zip(in_slice) {
            let size = axis.dimension as i32;
            let coordinate = match (position as i32 + axis.offset, mode) {
                (inside, _) if (0..size).contains(&inside) => inside,
                (outside, TO_EDGE) => outside.clamp(0, size - 1),
                (outside, REPEAT) => outside.rem_euclid(size),
                (outside, MIRRORED) => {
                    size - 1 - (outside.rem_euclid(2 * size - 2) - (size - 1)).abs()
                }
                _ => return Place::Outside,
            } as u32;
            block = block * axis.dimension.div_ceil(axis.block) + coordinate / axis.block;
            coordinates.push(coordinate);
        }
        Place::Inside(block, coordinates)
    }

    /// Makes `%layout` and any `%view`, and then runs `access` with the operands for them in place
    /// of its `@`. `decode` names a function.
    fn program(&self, role: u32, access: &str, decode: Option<&str>) -> Program {
        let each = |field: fn(&Axis) -> u32| constants(self.axes.iter().map(field));
        let slices = constants(
            self.axes
                .iter()
                .flat_map(|axis| [axis.offset as u32, axis.span]),
        );
        let mut declarations = matrix("M", SIDES, role)
            + &format!(
                "%old = OpConstantComposite %M %n{OLD} %Layout = OpTypeTensorLayoutNV %n{} %n{} ",
                self.axes.len(),
                self.mode
            );
        let mut body = format!(
            "%new = OpCreateTensorLayoutNV %Layout %blocked = OpTensorLayoutSetBlockSizeNV %Layout %new {}
            %sized = OpTensorLayoutSetDimensionNV %Layout %blocked {} %sliced = OpTensorLayoutSliceNV %Layout %sized {slices}
            %layout = OpTensorLayoutSetClampValueNV %Layout %sliced %n{CLAMP_VALUE} ",
            each(|axis| axis.block),
            each(|axis| axis.dimension),
        );
        if let Some(View {
            dimensions,
            permutation,
            clip,
        }) = &self.view
        {
            declarations += &format!(
                "%View = OpTypeTensorViewNV %n{} %{} {}",
                permutation.len(),
                dimensions.is_some(),
                constants(permutation.iter().map(|&axis| axis as u32))
            );
            let sizing = match dimensions {
                Some(sizes) => format!(
                    "OpTensorViewSetDimensionNV %View %bare {}",
                    constants(sizes.clone())
                ),
                None => "OpCopyObject %View %bare".into(),
            };
            body += &format!(
                "%bare = OpCreateTensorViewNV %View %shaped = {sizing} %view = OpTensorViewSetClipNV %View %shaped {} ",
                constants(*clip)
            );
        }
        let mask = u32::from(self.view.is_some()) + 2 * u32::from(decode.is_some());
        let view = if self.view.is_some() { "%view" } else { "" };
        body += &access.replace(
            '@',
            &format!("%layout 0 {mask} {view} {}", decode.unwrap_or_default()),
        );
        Program {
            declarations,
            body,
            ..Program::default()
        }
    }
}

const LOAD: &str = "%m = OpCooperativeMatrixLoadTensorNV %M %from %old @ OpCooperativeMatrixStoreKHR %to %m %n0 %n32";
const ADDRESSING: &str = "cooperative_matrix_tensor_addressing";

fn loads(gpu: &Gpu, holders: Holders, random: &mut Rng, rank: usize) -> Outcome {
    let src = noise(WORDS);
    for mode in [CONSTANT, TO_EDGE, REPEAT, MIRRORED] {
        let tensor = Tensor::random(random, rank, mode, mode == REPEAT);
        let element = |row, column| match tensor.place(row, column, mode) {
            Place::Clipped => OLD,
            Place::Outside => CLAMP_VALUE,
            Place::Inside(block, _) => src[block as usize],
        };
        let kernel =
            tensor
                .program(random.u32(..3), LOAD, None)
                .kernel(gpu, holders, &[ADDRESSING])?;
        kernel.check(gpu, &src, elements(SIDES, element))?;
    }
    Ok(())
}

/// Whatever the clamp mode, what lies outside is dropped.
fn stores(gpu: &Gpu, holders: Holders, random: &mut Rng, rank: usize) -> Outcome {
    let mode = random.u32(CONSTANT..=MIRRORED);
    let tensor = Tensor::random(random, rank, mode, false);
    let src = noise(WORDS);
    let mut expected = vec![UNTOUCHED; WORDS];
    for at in 0..SIDES[0] * SIDES[1] {
        if let Place::Inside(block, _) = tensor.place(at / SIDES[1], at % SIDES[1], CONSTANT) {
            expected[block as usize] = src[at as usize];
        }
    }
    let store = "%m = OpCooperativeMatrixLoadKHR %M %from %n0 %n32 OpCooperativeMatrixStoreTensorNV %to %m @";
    let kernel =
        tensor
            .program(random.u32(..3), store, None)
            .kernel(gpu, holders, &[ADDRESSING])?;
    kernel.check(gpu, &src, expected)
}

/// Gives the second word of the block, plus its last coordinate, plus 1000 times the first
/// coordinate within it.
pub const DECODE: &str = "%decode = OpFunction %uint None %Decode %pointer = OpFunctionParameter %block
    %coordinates = OpFunctionParameter %pair %within = OpFunctionParameter %pair %decoding = OpLabel
    %field = OpAccessChain %to_field %pointer %n1 %word = OpLoad %uint %field Aligned 4
    %across = OpCompositeExtract %uint %coordinates 1 %down = OpCompositeExtract %uint %within 0
    %scaled = OpIMul %uint %down %n1000 %both = OpIAdd %uint %across %scaled %decoded = OpIAdd %uint %word %both
    OpReturnValue %decoded OpFunctionEnd";

fn decodes(gpu: &Gpu, holders: Holders, random: &mut Rng) -> Outcome {
    let src = noise(WORDS);
    for mode in [CONSTANT, TO_EDGE, MIRRORED] {
        let tensor = Tensor::random(random, 2, mode, true);
        let element = |row, column| match tensor.place(row, column, mode) {
            Place::Clipped => OLD,
            Place::Outside => CLAMP_VALUE,
            Place::Inside(block, at) => {
                let extra = at[1] / tensor.axes[1].block + 1000 * (at[0] % tensor.axes[0].block);
                src[2 * block as usize + 1].wrapping_add(extra)
            }
        };
        let program = Program {
            decorations: "OpDecorate %pointer Aliased".into(),
            functions: DECODE.into(),
            ..tensor.program(random.u32(..3), LOAD, Some("%decode"))
        };
        let kernel = program.kernel(
            gpu,
            holders,
            &[ADDRESSING, "cooperative_matrix_block_loads"],
        )?;
        kernel.check(gpu, &src, elements(SIDES, element))?;
    }
    Ok(())
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for holders in [Holders::Subgroup(32), Holders::Workgroup(128)] {
        let name = |what: &str| format!("cooperative.tensor.{what}.{}", holders.name());
        let random = move |rank: usize| Rng::with_seed(u64::from(holders.count()) + rank as u64);
        cases.push(Case::new(name("decode"), move |gpu| {
            decodes(gpu, holders, &mut random(0))
        }));
        for rank in 1..=5 {
            cases.push(Case::new(name(&format!("rank{rank}")), move |gpu| {
                let random = &mut random(rank);
                loads(gpu, holders, random, rank)?;
                stores(gpu, holders, random, rank)
            }));
        }
    }
    cases
}
