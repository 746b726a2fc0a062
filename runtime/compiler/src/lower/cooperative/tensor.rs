//! Tensor layouts and views. Each is an array of words, so variables and calls need nothing special.

use hornito_base::{Result, invalid};
use hornito_ir::{Value, Values, build};
use hornito_spirv::{Id, Instruction, Op};
use rspirv::spirv::TensorClampMode;

use crate::lower::number::{Number, Sign};
use crate::lower::{Handler, Lowering};

const MOST_DIMENSIONS: u64 = 5;

/// A word for each dimension, with the innermost last.
pub(super) type PerDimension = Values;

/// How a tensor lies in memory, and the slice of it that is accessed.
pub(super) struct TensorLayout {
    pub block_sizes: PerDimension,
    pub dimensions: PerDimension,
    pub strides: PerDimension,
    /// Signed.
    pub offsets: PerDimension,
    pub spans: PerDimension,
    pub clamp_value: Value,
    pub clamp_mode: TensorClampMode,
}

/// Another reading of a slice, and the part of a matrix that is accessed.
pub(super) struct TensorView {
    pub dimensions: PerDimension,
    pub strides: PerDimension,
    /// The first row and the number of rows, and then the same for columns.
    pub clip: [Value; 4],
    /// Without its own dimensions, a view has the spans of the layout.
    pub has_dimensions: bool,
    pub permutation: Vec<usize>,
}

/// The operands of a load or a store that say where the elements are.
pub(super) struct Tensor {
    pub layout: TensorLayout,
    pub view: Option<TensorView>,
}

impl TensorLayout {
    fn words(&self) -> Values {
        let lists = [
            &self.block_sizes,
            &self.dimensions,
            &self.strides,
            &self.offsets,
            &self.spans,
        ];
        lists
            .into_iter()
            .flatten()
            .copied()
            .chain([self.clamp_value])
            .collect()
    }
}

impl TensorView {
    fn words(&self) -> Values {
        self.dimensions
            .iter()
            .chain(&self.strides)
            .chain(&self.clip)
            .copied()
            .collect()
    }
}

pub(super) fn handler(op: Op) -> Option<Handler> {
    Some(match op {
        Op::CreateTensorLayoutNV => |l, i| {
            let mut layout = l
                .new_words(i)
                .and_then(|words| l.read_layout(i.result_type, &words))?;
            layout.block_sizes.fill(l.b.word(1));
            l.define(i, layout.words())
        },
        Op::CreateTensorViewNV => |l, i| {
            let mut view = l
                .new_words(i)
                .and_then(|words| l.read_view(i.result_type, &words))?;
            view.clip = [0, u32::MAX, 0, u32::MAX].map(|word| l.b.word(word));
            l.define(i, view.words())
        },
        Op::TensorLayoutSetBlockSizeNV
        | Op::TensorLayoutSetDimensionNV
        | Op::TensorLayoutSetStrideNV
        | Op::TensorLayoutSliceNV
        | Op::TensorLayoutSetClampValueNV => |l, i| l.change_layout(i),
        Op::TensorViewSetDimensionNV | Op::TensorViewSetStrideNV | Op::TensorViewSetClipNV => {
            |l, i| l.change_view(i)
        }
        _ => return None,
    })
}

impl Lowering<'_> {
    /// The type and the number of the words that a tensor layout or view is.
    pub(in crate::lower) fn tensor_words(&mut self, ty: Instruction<'_>) -> Result<(Id, u32)> {
        let rank = self.rank(ty)? as u32;
        let length = if ty.op == Op::TypeTensorLayoutNV {
            5 * rank + 1
        } else {
            2 * rank + 4
        };
        Ok((self.type_of(ty.operand(0))?, length))
    }

    /// The number of dimensions.
    fn rank(&mut self, ty: Instruction<'_>) -> Result<usize> {
        let rank = self.constant(ty.operand(0))?;
        if self.number_of(ty.operand(0))? != Number::Int(32)
            || !(1..=MOST_DIMENSIONS).contains(&rank)
        {
            return Err(invalid!(
                "a tensor's number of dimensions must be a 32-bit integer from 1 to 5"
            ));
        }
        Ok(rank as usize)
    }

    fn new_words(&mut self, i: Instruction<'_>) -> Result<Values> {
        let count = self.scalar_types(i.result_type)?.len();
        Ok(Values::from_elem(self.b.word(0), count))
    }

    fn read_layout(&mut self, ty: Id, words: &[Value]) -> Result<TensorLayout> {
        let ty = self.module.definition(ty)?;
        if ty.op != Op::TypeTensorLayoutNV {
            return Err(invalid!("%{} should be a tensor layout type", ty.result));
        }
        let rank = self.rank(ty)?;
        let list = |number: usize| Values::from_slice(&words[number * rank..][..rank]);
        let mode = self.constant(ty.operand(1))?;
        Ok(TensorLayout {
            block_sizes: list(0),
            dimensions: list(1),
            strides: list(2),
            offsets: list(3),
            spans: list(4),
            clamp_value: words[5 * rank],
            clamp_mode: TensorClampMode::from_u32(mode as u32)
                .ok_or_else(|| invalid!("there is no tensor clamp mode {mode}"))?,
        })
    }

    fn read_view(&mut self, ty: Id, words: &[Value]) -> Result<TensorView> {
        let ty = self.module.definition(ty)?;
        if ty.op != Op::TypeTensorViewNV {
            return Err(invalid!("%{} should be a tensor view type", ty.result));
        }
        let rank = self.rank(ty)?;
        let axes = (0..rank).map(|at| self.constant(ty.operand(2 + at)).map(|it| it as usize));
        let permutation = axes.collect::<Result<Vec<_>>>()?;
        if !(0..rank).all(|axis| permutation.contains(&axis)) {
            return Err(invalid!(
                "{permutation:?} is no permutation of a view's dimensions"
            ));
        }
        Ok(TensorView {
            dimensions: Values::from_slice(&words[..rank]),
            strides: Values::from_slice(&words[rank..2 * rank]),
            clip: std::array::from_fn(|at| words[2 * rank + at]),
            has_dimensions: self.constant(ty.operand(1))? != 0,
            permutation,
        })
    }

    fn layout(&mut self, id: Id) -> Result<TensorLayout> {
        let words = self.scalars(id)?;
        self.read_layout(self.type_of(id)?, &words)
    }

    fn view(&mut self, id: Id) -> Result<TensorView> {
        let words = self.scalars(id)?;
        self.read_view(self.type_of(id)?, &words)
    }

    /// The layout and the view of a load or a store.
    pub(super) fn tensor(&mut self, i: Instruction<'_>) -> Result<Tensor> {
        let layout = self.layout(i.operand(2))?;
        let view = i.tensor_view().map(|id| self.view(id)).transpose()?;
        let lacks_spans = |view: &TensorView| {
            !view.has_dimensions && view.permutation.len() != layout.spans.len()
        };
        if view.as_ref().is_some_and(lacks_spans) {
            return Err(invalid!(
                "a view without dimensions must have as many as its layout"
            ));
        }
        Ok(Tensor { layout, view })
    }

    /// The operands of `i` after its first, of which there must be `count`.
    fn settings(&mut self, i: Instruction<'_>, count: usize) -> Result<Values> {
        let ids = i.operands_from(1);
        if ids.len() != count {
            return Err(invalid!("the instruction takes {count} integers"));
        }
        ids.iter()
            .map(|&id| self.word(id, Sign::Unsigned))
            .collect()
    }

    /// The strides of an array with no gaps.
    fn packed_strides(&mut self, dimensions: &[Value]) -> PerDimension {
        let mut strides = Values::from_elem(self.b.word(1), dimensions.len());
        for axis in (1..dimensions.len()).rev() {
            strides[axis - 1] = build!(self.b, IMul({ strides[axis] }, { dimensions[axis] }));
        }
        strides
    }

    fn change_layout(&mut self, i: Instruction<'_>) -> Result<()> {
        let mut layout = self.layout(i.operand(0))?;
        let rank = layout.spans.len();
        match i.op {
            Op::TensorLayoutSetBlockSizeNV => layout.block_sizes = self.settings(i, rank)?,
            Op::TensorLayoutSetStrideNV => layout.strides = self.settings(i, rank)?,
            Op::TensorLayoutSetClampValueNV => layout.clamp_value = self.settings(i, 1)?[0],
            Op::TensorLayoutSetDimensionNV => {
                layout.dimensions = self.settings(i, rank)?;
                layout.spans = layout.dimensions.clone();
                layout.offsets.fill(self.b.word(0));
                let b = &mut self.b;
                let in_blocks = |(&dimension, &block): (&Value, &Value)| {
                    let has_rest = build!(b, INotEqual(UMod(dimension, block), 0));
                    build!(b, IAdd(UDiv(dimension, block), Select(has_rest, 1, 0)))
                };
                let blocks: Values = layout
                    .dimensions
                    .iter()
                    .zip(&layout.block_sizes)
                    .map(in_blocks)
                    .collect();
                layout.strides = self.packed_strides(&blocks);
            }
            _ => {
                let pairs = self.settings(i, 2 * rank)?;
                for (axis, &[offset, span]) in pairs.as_chunks().0.iter().enumerate() {
                    layout.offsets[axis] = build!(self.b, IAdd({ layout.offsets[axis] }, offset));
                    layout.spans[axis] = span;
                }
            }
        }
        self.define(i, layout.words())
    }

    fn change_view(&mut self, i: Instruction<'_>) -> Result<()> {
        let mut view = self.view(i.operand(0))?;
        let rank = view.permutation.len();
        match i.op {
            Op::TensorViewSetDimensionNV => {
                view.dimensions = self.settings(i, rank)?;
                view.strides = self.packed_strides(&view.dimensions);
            }
            Op::TensorViewSetStrideNV => view.strides = self.settings(i, rank)?,
            _ => view.clip.copy_from_slice(&self.settings(i, 4)?),
        }
        self.define(i, view.words())
    }
}
