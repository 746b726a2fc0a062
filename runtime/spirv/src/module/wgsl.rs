//! Finds the clamps that a WGSL compiler has put on indices and texel coordinates.
//!
//! naga and Tint keep an index in bounds with `UMin(index, length - 1)`. That hides a wrong index
//! from the checker. An author may write the same `min`, and then means it. Three facts tell the
//! two apart:
//!
//! - A compiler that clamps does not look at the index first, so it clamps an author's `min` again.
//!   Only the outermost `UMin` is the compiler's.
//! - It clamps either all indices of one [`IndexClass`] or none, as the app and the device decide.
//!   If one is not clamped, the clamps of the others are the author's.
//! - naga writes its clamp just before the instruction that indexes, and numbers its ids in a
//!   telling order.
//!
//! Tint can leave out the clamps that it proves needless, among them the one after an author's
//! `min`. Then the two look the same. An index without a clamp gives that away, and the module's
//! clamps are left alone.

use rspirv::spirv::{GlslStd450Op as Glsl, ImageOperands, StorageClass};
use rustc_hash::FxHashSet;

use super::{Id, Instruction, Module, Op};

/// Numbers in Khronos's registry of generators.
const TINT: u32 = 23;
const NAGA: u32 = 28;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Compiler {
    Naga,
    Tint,
}

/// The most instructions between naga's clamp and its access chain. Each later index of the chain
/// takes up to four.
const FARTHEST: u32 = 32;

/// Indices that a compiler clamps under one setting.
#[derive(Clone, Copy, PartialEq, Eq)]
enum IndexClass {
    /// Clamped unless the app has turned the compiler's checks off.
    Ordinary,
    /// Left to the device, if it has robust access to buffers: naga's indices into buffers, and
    /// Tint's into runtime arrays.
    Buffer,
}

/// What a module's indices of one class look like.
#[derive(Default)]
struct Tally {
    clamps: Vec<Id>,
    has_unclamped: bool,
    /// The order of its ids shows that naga made one of the clamps.
    is_proven: bool,
}

/// The indices of a module that are not known to be in bounds.
struct ClampSurvey<'m> {
    module: &'m Module,
    compiler: Compiler,
    /// The result types of the instructions so far.
    used_types: FxHashSet<Id>,
    ordinary: Tally,
    buffer: Tally,
    texel_clamps: Vec<Id>,
}

impl Module {
    fn wgsl_compiler(&self) -> Option<Compiler> {
        // The header's third word has the generator in its upper half. naga puts its own in the
        // lower half.
        match self.words[2] {
            word if word == NAGA || word >> 16 == NAGA => Some(Compiler::Naga),
            word if word >> 16 == TINT => Some(Compiler::Tint),
            _ => None,
        }
    }

    /// Whether naga or Tint made the module.
    pub fn is_from_wgsl(&self) -> bool {
        self.wgsl_compiler().is_some()
    }

    /// The clamps that the compiler has put on the indices or coordinates of `instruction`.
    pub fn compilers_clamps(&self, instruction: Instruction<'_>) -> Vec<Id> {
        let Some(compiler) = self.wgsl_compiler() else {
            return Vec::new();
        };
        let mut candidates = match instruction.op {
            Op::AccessChain => instruction.operands_from(1).to_vec(),
            Op::VectorExtractDynamic => vec![instruction.operand(1)],
            Op::VectorInsertDynamic => vec![instruction.operand(2)],
            Op::ImageFetch | Op::ImageRead => self.texel_operands(instruction),
            _ => return Vec::new(),
        };
        let clamps = self
            .clamps
            .get_or_init(|| ClampSurvey::clamps_of(self, compiler));
        candidates.retain(|id| clamps.contains(id));
        candidates
    }

    /// The level or sample, if the read has one, and then the coordinates, which Tint may join from
    /// two parts.
    fn texel_operands(&self, read: Instruction<'_>) -> Vec<Id> {
        let mut operands: Vec<Id> = level_or_sample(read).into_iter().collect();
        match self.defined_by(read.operand(1), Op::CompositeConstruct) {
            Some(joined) => operands.extend(joined.operands),
            None => operands.push(read.operand(1)),
        }
        operands
    }

    fn defined_by(&self, id: Id, op: Op) -> Option<Instruction<'_>> {
        self.definition(id).ok().filter(|it| it.op == op)
    }

    fn minimum(&self, id: Id) -> Option<Instruction<'_>> {
        self.definition(id)
            .ok()
            .filter(|&it| self.glsl_op(it) == Some(Glsl::UMin))
    }

    /// The second operand of a `UMin`.
    fn limit_of(&self, clamp: Id) -> Option<Id> {
        Some(self.minimum(clamp)?.operand(3))
    }

    fn literal(&self, id: Id) -> Option<u32> {
        let definition = self.definition(id).ok()?;
        match definition.op {
            Op::Constant => Some(definition.operand(0)),
            Op::ConstantNull => Some(0),
            _ => None,
        }
    }

    /// If `clamp` is `UMin(_, count - 1)`, the instruction that gives the count.
    fn count_behind(&self, clamp: Id) -> Option<Instruction<'_>> {
        let last = self.defined_by(self.limit_of(clamp)?, Op::ISub)?;
        let one = self
            .defined_by(last.operand(1), Op::ConstantComposite)
            .map_or(last.operand(1), |it| it.operand(0));
        self.definition(last.operand(0))
            .ok()
            .filter(|_| self.literal(one) == Some(1))
    }

    /// The type of a value, or of what it points to.
    fn indexed_type(&self, id: Id) -> Option<Instruction<'_>> {
        let ty = self
            .definition(self.definition(id).ok()?.result_type)
            .ok()?;
        if ty.op == Op::TypePointer {
            self.definition(ty.operand(1)).ok()
        } else {
            Some(ty)
        }
    }

    fn storage_class(&self, pointer: Id) -> Option<StorageClass> {
        let ty = self.defined_by(self.definition(pointer).ok()?.result_type, Op::TypePointer)?;
        StorageClass::from_u32(ty.operand(0))
    }
}

fn level_or_sample(read: Instruction<'_>) -> Option<Id> {
    let has_one = read.operand(2) & (ImageOperands::LOD | ImageOperands::SAMPLE).bits() != 0;
    has_one.then(|| read.operand(3))
}

impl<'m> ClampSurvey<'m> {
    fn clamps_of(module: &'m Module, compiler: Compiler) -> FxHashSet<Id> {
        let mut survey = Self {
            module,
            compiler,
            used_types: FxHashSet::default(),
            ordinary: Tally::default(),
            buffer: Tally::default(),
            texel_clamps: Vec::new(),
        };
        for instruction in module.instructions(0..module.instruction_count()) {
            match instruction.op {
                Op::AccessChain => survey.path(instruction, instruction.operands_from(1)),
                Op::VectorExtractDynamic => survey.path(instruction, &[instruction.operand(1)]),
                Op::VectorInsertDynamic => survey.path(instruction, &[instruction.operand(2)]),
                Op::ImageFetch | Op::ImageRead => survey.texel(instruction),
                _ => {}
            }
            survey.used_types.insert(instruction.result_type);
        }
        let mut clamps = FxHashSet::from_iter(survey.texel_clamps.iter().copied());
        if survey.is_compilers(&survey.ordinary) {
            clamps.extend(&survey.ordinary.clamps);
        }
        // Most devices have robust access, so a lone clamp in a buffer is more likely the author's.
        if survey.is_compilers(&survey.buffer)
            && (survey.buffer.is_proven || survey.buffer.clamps.len() > 1)
        {
            clamps.extend(&survey.buffer.clamps);
        }
        clamps
    }

    fn is_compilers(&self, tally: &Tally) -> bool {
        !tally.has_unclamped
            && (tally.is_proven
                || self.compiler == Compiler::Tint
                || !self.has_authors_limit(tally))
    }

    /// Whether a constant is used by nothing but the clamps. If naga did not make it for them, the
    /// author wrote it there.
    fn has_authors_limit(&self, tally: &Tally) -> bool {
        let module = self.module;
        let clamps: FxHashSet<Id> = tally.clamps.iter().copied().collect();
        let limits = tally
            .clamps
            .iter()
            .filter_map(|&clamp| module.limit_of(clamp));
        let mut constants: FxHashSet<Id> = limits
            .filter(|&limit| module.literal(limit).is_some())
            .collect();
        let others = module
            .instructions(0..module.instruction_count())
            .filter(|it| !clamps.contains(&it.result));
        for operand in others.flat_map(|it| it.id_operands()) {
            constants.remove(&operand);
        }
        !constants.is_empty()
    }

    /// Follows `indices` down from the first operand of `user`.
    fn path(&mut self, user: Instruction<'_>, indices: &[Id]) {
        let module = self.module;
        let mut next = module.indexed_type(user.operand(0));
        for &index in indices {
            let Some(ty) = next else { return };
            let part = if ty.op == Op::TypeStruct {
                module.literal(index).unwrap_or(0)
            } else {
                0
            };
            next = module.definition(ty.operand(part as usize)).ok();
            let picks_descriptor = module.is_block(ty.operand(0))
                || module.storage_class(user.operand(0)) == Some(StorageClass::UniformConstant);
            if ty.op != Op::TypeStruct && !picks_descriptor {
                self.index(user, ty, index);
            }
        }
    }

    fn index(&mut self, user: Instruction<'_>, sequence: Instruction<'_>, index: Id) {
        let module = self.module;
        let length = match sequence.op {
            Op::TypeRuntimeArray => None,
            Op::TypeArray => module.literal(sequence.operand(1)),
            _ => Some(sequence.operand(1)),
        };
        // The compiler has compared a constant with a known length itself.
        if length.is_some() && module.literal(index).is_some() {
            return;
        }
        let stops_at_last = match length {
            Some(length) => {
                module
                    .limit_of(index)
                    .and_then(|limit| module.literal(limit))
                    == length.checked_sub(1)
            }
            None => module
                .count_behind(index)
                .is_some_and(|count| count.op == Op::ArrayLength),
        };
        let is_naga = self.compiler == Compiler::Naga;
        // naga numbers a type when it first needs it: for an access chain, after the author's index
        // and before its clamp.
        let is_new_type =
            is_naga && user.op == Op::AccessChain && !self.used_types.contains(&user.result_type);
        let is_authors = is_new_type && index < user.result_type;
        let is_clamped = stops_at_last && !is_authors && (!is_naga || self.leads_to(index, user));
        // It numbers the author's constants at the start of their function, and its own just before
        // their first use.
        let has_new_constant =
            is_naga && length.is_some() && module.limit_of(index) == index.checked_sub(1);
        // Tint adds the loops that zero workgroup memory after it has clamped.
        let is_exempt = !is_naga && self.stores_constant(user);
        let tally = match self.class(user, sequence) {
            IndexClass::Ordinary => &mut self.ordinary,
            IndexClass::Buffer => &mut self.buffer,
        };
        if is_clamped {
            tally.clamps.push(index);
            tally.is_proven |= is_new_type || has_new_constant;
        } else if !is_exempt {
            tally.has_unclamped = true;
        }
    }

    fn class(&self, user: Instruction<'_>, sequence: Instruction<'_>) -> IndexClass {
        let is_in_buffer = matches!(
            self.module.storage_class(user.operand(0)),
            Some(StorageClass::StorageBuffer | StorageClass::Uniform)
        );
        let is_left_to_device = match self.compiler {
            Compiler::Naga => is_in_buffer,
            Compiler::Tint => sequence.op == Op::TypeRuntimeArray,
        };
        if is_left_to_device {
            IndexClass::Buffer
        } else {
            IndexClass::Ordinary
        }
    }

    /// Whether only the clamps of further indices stand between `clamp` and `user`.
    fn leads_to(&self, clamp: Id, user: Instruction<'_>) -> bool {
        let Ok(position) = self.module.position(clamp) else {
            return false;
        };
        let belongs_to_clamp = |between: Instruction<'_>| {
            matches!(between.op, Op::Line | Op::ArrayLength | Op::ISub)
                || self.module.glsl_op(between) == Some(Glsl::UMin)
        };
        user.number.saturating_sub(position) <= FARTHEST
            && self
                .module
                .instructions(position..user.number)
                .all(belongs_to_clamp)
    }

    /// Whether the next instruction stores a constant to workgroup memory through `chain`.
    fn stores_constant(&self, chain: Instruction<'_>) -> bool {
        let module = self.module;
        let Some(next) = module
            .instructions(chain.number + 1..module.instruction_count())
            .next()
        else {
            return false;
        };
        let stored = match next.op {
            Op::Store => next.operand(1),
            Op::AtomicStore => next.operand(3),
            _ => return false,
        };
        next.operand(0) == chain.result
            && module.storage_class(chain.result) == Some(StorageClass::Workgroup)
            && module
                .definition(stored)
                .is_ok_and(|it| module.is_global(it))
    }

    /// Authors often clamp coordinates to an image's size, and most shaders have one read to go by.
    /// So it takes a sign of the compiler: a clamp of the level or the sample as well, or a `UMin`
    /// of signed values, which WGSL cannot spell.
    fn texel(&mut self, read: Instruction<'_>) {
        let module = self.module;
        let is_signed = |id| {
            let ty = module.indexed_type(id);
            let scalar = match ty {
                Some(vector) if vector.op == Op::TypeVector => {
                    module.definition(vector.operand(0)).ok()
                }
                _ => ty,
            };
            scalar.is_some_and(|it| it.op == Op::TypeInt && it.operand(1) == 1)
        };
        let operands = module.texel_operands(read);
        let are_all_clamped = operands.iter().all(|&id| module.count_behind(id).is_some());
        let level_count = level_or_sample(read).and_then(|id| module.count_behind(id));
        let clamps_level = level_count
            .is_some_and(|it| matches!(it.op, Op::ImageQueryLevels | Op::ImageQuerySamples));
        if are_all_clamped && (clamps_level || is_signed(read.operand(1))) {
            self.texel_clamps.extend(operands);
        }
    }
}
