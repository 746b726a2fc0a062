//! A function: its blocks, its instructions, and what it knows of its surroundings.

mod print;
mod quads;

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use hornito_base::options::Reached;
use smallvec::SmallVec;

pub use self::quads::Quads;
use crate::instruction::{Kind, Plan, Site, SiteId, Space};
use crate::ops::Op;
use crate::ty::Ty;

/// The most values that lowering loop exits may add to a function. It bounds the memory that
/// compiling takes.
pub const MOST_VALUES: u64 = 4 << 20;

/// An instruction, and the value that it yields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub type Values = SmallVec<[Value; 4]>;

/// A block's position in [`Function::blocks`].
pub type BlockId = usize;

#[derive(Clone, Debug)]
pub struct Inst {
    pub kind: Kind,
    pub ty: Ty,
    pub args: Values,
    pub site: SiteId,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub params: Vec<Value>,
    pub body: Vec<Value>,
    pub exit: Exit,
    /// Where the exit came from.
    pub site: SiteId,
}

#[derive(Clone, Debug, Default)]
pub enum Exit {
    #[default]
    Return,
    Jump(Edge),
    /// Takes the first edge where the condition holds.
    Branch(Value, [Edge; 2]),
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub target: BlockId,
    /// One for each of the target's parameters.
    pub args: Vec<Value>,
}

impl Exit {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Return => &[],
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Return => &mut [],
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
        }
    }

    pub fn condition(&self) -> Option<Value> {
        if let Self::Branch(condition, _) = self {
            Some(*condition)
        } else {
            None
        }
    }

    /// The condition and the edges' arguments.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.condition().into_iter().chain(
            self.edges()
                .iter()
                .flat_map(|edge| edge.args.iter().copied()),
        )
    }
}

/// A variable in shared, local or table memory.
#[derive(Clone, Debug, Default)]
pub struct Variable {
    /// The SPIR-V id that names it.
    pub id: u32,
    pub size: u32,
    /// Where a shared variable starts in its workgroup's memory. Explicitly laid out blocks
    /// overlap.
    pub offset: u32,
    /// It holds the checker's record of another variable.
    pub is_shadow: bool,
    /// Lowering has made it for the components of cooperative matrices. No access to it is the
    /// shader's own, so none can be at fault.
    pub is_staging: bool,
    /// It has a matrix that is too large for registers, so loops over it gain nothing by unrolling.
    pub holds_matrix: bool,
    /// The bytes of a variable in [`Space::Table`](crate::Space::Table).
    pub contents: Option<Arc<[u8]>>,
}

/// What a function needs to know of its surroundings.
#[derive(Clone, Debug, Default)]
pub struct Context {
    pub workgroup_size: [u32; 3],
    pub subgroup_size: u32,
    /// The workgroup is one subgroup, which the shader takes to be no larger than that.
    pub is_wave: bool,
    /// Decides which invocation runs in which lane.
    pub quads: Quads,
    pub preserve_denormals: bool,
    /// Indexed by the keys of [`Space::Shared`](crate::Space::Shared).
    pub shared: Vec<Variable>,
    /// Indexed by the keys of [`Space::Local`](crate::Space::Local) and
    /// [`Space::Table`](crate::Space::Table).
    pub locals: Vec<Variable>,
    /// The declared size of the push constants, in bytes.
    pub push_constant_size: u64,
    pub sites: Arc<[Site]>,
    /// Present if the function has probes.
    pub plan: Option<Arc<Plan>>,
    /// Shuffles the schedule and fills undefined memory.
    pub seed: Option<u64>,
    /// Where the probes of coverage note what they see.
    pub coverage: Option<Arc<Reached>>,
}

impl Context {
    pub fn invocations(&self) -> u32 {
        self.workgroup_size.iter().product()
    }

    /// Whether a probe could tell nothing new of `point`.
    #[inline]
    pub fn has_reached(&self, point: u32) -> bool {
        self.coverage.as_ref().is_none_or(|it| it.has(point))
    }

    /// Takes note that an invocation has reached `point`.
    #[inline]
    pub fn reach(&self, point: u32) {
        self.coverage.iter().for_each(|it| it.set(point));
    }

    /// What the shader is told is the size of a subgroup.
    pub fn subgroup_width(&self) -> u32 {
        if self.is_wave {
            self.invocations()
        } else {
            self.subgroup_size
        }
    }

    /// Whether the variable with this key is one that [stages matrices](Variable::is_staging).
    pub fn is_staging(&self, space: Space, key: Option<u64>) -> bool {
        let variables = match space {
            Space::Shared => &self.shared,
            Space::Local => &self.locals,
            _ => return false,
        };
        key.and_then(|key| variables.get(key as usize))
            .is_some_and(|it| it.is_staging)
    }

    pub fn shared_size(&self) -> u64 {
        self.shared
            .iter()
            .map(|variable| u64::from(variable.offset) + u64::from(variable.size))
            .max()
            .unwrap_or(0)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub context: Context,
    insts: Vec<Inst>,
    pub blocks: Vec<Block>,
}

impl Function {
    /// A function with no blocks yet.
    pub(crate) fn new(context: Context) -> Self {
        Self {
            context,
            ..Self::default()
        }
    }

    /// Makes room for `values` more values.
    pub(crate) fn reserve(&mut self, values: usize) {
        self.insts.reserve(values);
    }

    /// One more than the largest value's index.
    pub fn value_count(&self) -> usize {
        self.insts.len()
    }

    /// Every value ever made, whether or not it is still used.
    pub fn values(&self) -> impl Iterator<Item = Value> + use<> {
        (0..self.insts.len() as u32).map(Value)
    }

    /// The instructions of all blocks, in order.
    pub fn body(&self) -> impl Iterator<Item = Value> {
        self.blocks
            .iter()
            .flat_map(|block| block.body.iter().copied())
    }

    /// Gives back the room that building has reserved.
    pub fn shrink_to_fit(&mut self) {
        self.insts.shrink_to_fit();
        self.blocks.shrink_to_fit();
    }

    /// Makes a value, without placing it in a block.
    pub fn add(&mut self, kind: Kind, ty: Ty, args: &[Value], site: SiteId) -> Value {
        self.insts.push(Inst {
            kind,
            ty,
            args: Values::from_slice(args),
            site,
        });
        Value(self.insts.len() as u32 - 1)
    }

    pub fn add_word(&mut self, word: u32) -> Value {
        self.add(Kind::Const(word.into()), Ty::Word, &[], SiteId::default())
    }

    /// The bits of `value`, if it is a constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        if let Kind::Const(bits) = self[value].kind {
            Some(bits)
        } else {
            None
        }
    }

    /// The operands of `value`, if it is an `op`.
    pub fn operands<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        let inst = &self[value];
        inst.args[..]
            .try_into()
            .ok()
            .filter(|_| inst.kind == Kind::Op(op))
    }

    /// The operands of `value`, if it is an `op` with a constant on the right.
    pub fn with_constant(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let [left, right] = self.operands(value, op)?;
        Some((left, self.constant(right)?))
    }

    /// Whether an [`Op`] on `args` is the 64-bit form.
    pub fn is_wide(&self, args: &[Value]) -> bool {
        args.iter().any(|&arg| self[arg].ty == Ty::Long)
    }

    /// For each value, the block that defines it; block 0 for those that belong to none.
    pub fn homes(&self) -> Vec<BlockId> {
        let mut homes = vec![0; self.insts.len()];
        for (id, block) in self.blocks.iter().enumerate() {
            for value in block.params.iter().chain(&block.body) {
                homes[value.index()] = id;
            }
        }
        homes
    }

    /// Replaces each use of a value by what `replace` gives for it and the block that uses it.
    pub fn replace_uses(&mut self, mut replace: impl FnMut(Value, BlockId) -> Value) {
        for (id, block) in self.blocks.iter_mut().enumerate() {
            let mut update = |value: &mut Value| *value = replace(*value, id);
            for value in &block.body {
                self.insts[value.index()]
                    .args
                    .iter_mut()
                    .for_each(&mut update);
            }
            if let Exit::Branch(condition, _) = &mut block.exit {
                update(condition);
            }
            block
                .exit
                .edges_mut()
                .iter_mut()
                .flat_map(|edge| &mut edge.args)
                .for_each(update);
        }
    }

    /// Takes out of their blocks the instructions that `keep` refuses.
    pub fn retain(&mut self, mut keep: impl FnMut(Value, &Inst) -> bool) {
        for block in &mut self.blocks {
            block
                .body
                .retain(|&value| keep(value, &self.insts[value.index()]));
        }
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.insts[value.index()]
    }
}

impl IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value.index()]
    }
}
