//! Turns a specialised function into a program: lays out registers and memory, and emits blocks and
//! moves.

use std::sync::atomic::{AtomicU64, Ordering};

use hornito_base::error::within;
use hornito_base::options::Engine;
use hornito_base::{Result, limits};
use hornito_codegen::Width;
use hornito_ir as ir;
use hornito_ir::{
    Barrier, BlockId, Cfg, Function, Kind, Op, Scope, Space, Specialized, Ty, Uniformity, Value,
    Verified,
};
use hornito_memory::TAIL_PADDING;
use hornito_simd::Isa;
use rustc_hash::FxHashMap;

use super::allocate::{Allocation, CLASSES, Class, allocate, is_masked};
use super::fuse::Fusion;
use super::kernels::arithmetic;
use super::mask::{LANES, Mask};
use super::program::{Block, Edge, Exit, Preset, Program, Shape, Step, StepFn};
use super::registers::Register;

/// What 32-bit offsets can reach, in a batch of the most lanes. A shader is held to [`limits`] when
/// it is created, which are lower, so that checks and observers can add to it.
const REGISTER_FILE_BYTES: u64 = u32::MAX as u64;
const LOCAL_BYTES: u64 = u32::MAX as u64 / LANES as u64;

// The checker's shadows are as large as their variables.
const _: () = assert!(2 * limits::PRIVATE_VARIABLES <= LOCAL_BYTES);

const REGISTERS: &str = "the size of the registers in bytes";

pub(super) struct Emitter<'a> {
    pub function: &'a Function,
    pub uniformity: &'a Uniformity,
    pub program: Program,
    /// For each instruction, the position of its first step, from when it is selected.
    pub(crate) first_steps: Vec<u32>,
    cfg: Cfg,
    allocation: Allocation,
    /// Where the registers of each class start.
    origins: [u64; 4],
    /// The end of the register file so far.
    size: u64,
    presets: FxHashMap<Preset, Register>,
    regions: FxHashMap<(Space, u32), usize>,
    /// Registers that are only used within one instruction, and how many of them are in use.
    scratch: [(Vec<Register>, usize); 4],
}

impl Program {
    pub fn new(verified: Verified, isa: Isa, engine: Engine) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let Specialized {
            mut function,
            packing,
            uniformity,
        } = verified.into_inner();
        let uniformity = &uniformity;
        let is_native = engine != Engine::Interpreter && Width::of(isa).is_some();
        let fusion = if is_native {
            Fusion::new(&mut function, uniformity)
        } else {
            Fusion::default()
        };
        let function = &function;
        debug_assert!(ir::verify(function).is_ok(), "fusion broke the IR");
        let cfg = Cfg::new(function);
        let allocation = allocate(function, &cfg, uniformity);
        let (context, tables, local_size) = lay_out_locals(function)?;
        let register_bytes = 4 * allocation.counts[Class::Words as usize]
            + 8 * allocation.counts[Class::Longs as usize];
        let shape = Shape::new(
            function,
            packing,
            register_bytes as usize,
            local_size,
            is_native,
        );
        // Machine code reaches registers and private memory by signed 32-bit displacements.
        let file_bytes: u64 = CLASSES
            .map(|it| u64::from(allocation.counts[it as usize]) * it.width(shape.lanes))
            .iter()
            .sum();
        let is_in_reach =
            file_bytes <= limits::REGISTER_BYTES && local_size * shape.lanes < 1 << 31;
        let fusion = if is_in_reach {
            fusion
        } else {
            Fusion::default()
        };
        let program = Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            isa,
            shape,
            context,
            blocks: Vec::new(),
            steps: Vec::new(),
            accesses: Vec::new(),
            calls: Vec::new(),
            segments: Vec::new(),
            loops: Vec::new(),
            is_eager: engine == Engine::Native,
            probes: Vec::new(),
            presets: Vec::new(),
            regions: Vec::new(),
            tables,
            register_file_size: 0,
            polls: cfg.loops().any(|it| super::shape::polls(function, it)),
            batch_time: 0.into(),
        };
        let (presets, regions, scratch) = Default::default();
        let size = size_of::<Mask>() as u64;
        let first_steps = vec![0; function.value_count()];
        Emitter {
            function,
            uniformity,
            program,
            first_steps,
            cfg,
            allocation,
            origins: [0; 4],
            size,
            presets,
            regions,
            scratch,
        }
        .finish(&fusion)
    }

    /// The size of a register that holds a value of type `ty` for each of so many lanes.
    pub fn register_bytes(ty: Ty, lanes: usize) -> u64 {
        Class::varying(ty).width(lanes)
    }
}

/// Gives an offset to each local variable and table that is still used. Returns them, the tables'
/// bytes, and the size of a lane's local memory. The inlined copies of a variable share one place,
/// since no function is recursive.
fn lay_out_locals(function: &Function) -> Result<(ir::Context, Vec<u8>, usize)> {
    let mut context = function.context.clone();
    let mut is_used = vec![false; context.locals.len()];
    for inst in function.body().map(|value| &function[value]) {
        if let Kind::Load(access) | Kind::Store(access) = inst.kind
            && let (Space::Local | Space::Table, Some(key)) =
                (access.space, function.constant(inst.args[0]))
        {
            is_used[key as usize] = true;
        }
    }
    let (mut tables, mut size, mut places) = (Vec::new(), 0, FxHashMap::default());
    for (variable, _) in context
        .locals
        .iter_mut()
        .zip(is_used)
        .filter(|(_, is_used)| *is_used)
    {
        if let Some(contents) = &variable.contents {
            variable.offset = tables.len() as u32;
            tables.extend_from_slice(contents);
        } else {
            variable.offset = *places
                .entry((variable.id, variable.size, variable.is_shadow))
                .or_insert_with(|| {
                    size += u64::from(variable.size);
                    (size - u64::from(variable.size)) as u32
                });
        }
    }
    within(
        "the private memory of an invocation in bytes",
        size,
        LOCAL_BYTES,
    )?;
    tables.extend([0; TAIL_PADDING]);
    Ok((context, tables, size as usize))
}

impl Emitter<'_> {
    fn finish(mut self, fusion: &Fusion) -> Result<Program> {
        for class in CLASSES {
            self.origins[class as usize] = self
                .reserve(class, self.allocation.counts[class as usize])
                .0
                .into();
        }
        within(REGISTERS, self.size, REGISTER_FILE_BYTES)?;
        let (function, may_split) = (self.function, self.program.may_split());
        let splits = |&value: &Value| {
            may_split
                && matches!(
                    function[value].kind,
                    Kind::Barrier(Barrier {
                        execution: Scope::Workgroup | Scope::Device,
                        ..
                    })
                )
        };
        let loop_from = |id| fusion.native_loop(id).filter(|it| it.header == id);
        let numbers = function
            .blocks
            .iter()
            .enumerate()
            .scan(0, |next, (id, block)| {
                let pieces = 1
                    + usize::from(loop_from(id).is_some())
                    + block.body.iter().filter(|it| splits(it)).count();
                Some(std::mem::replace(next, *next + pieces))
            });
        let (numbers, mut loop_start): (Vec<usize>, _) = (numbers.collect(), 0);
        for (id, block) in function.blocks.iter().enumerate() {
            if loop_from(id).is_some() {
                loop_start = self.program.steps.len();
                self.program.blocks.push(Block {
                    steps: 0..0,
                    exit: Exit::Loop(self.program.loops.len()),
                });
            }
            let mut start = self.program.steps.len();
            let mut rest = &block.body[..];
            while let Some(value) = rest.first() {
                let length = fusion.segment_length(rest);
                match length {
                    Some(length) => self.segment(&rest[..length], fusion)?,
                    None => self.select(*value, &rest[1..])?,
                }
                rest = &rest[length.unwrap_or(1)..];
                if splits(value) {
                    let steps = std::mem::replace(&mut start, self.program.steps.len())
                        ..self.program.steps.len();
                    self.program.blocks.push(Block {
                        steps,
                        exit: Exit::Barrier,
                    });
                }
            }
            let steps = start..self.program.steps.len();
            let exit = if id == 0 {
                Exit::Return
            } else {
                self.exit(id, &numbers)
            };
            self.program.blocks.push(Block { steps, exit });
            if let Some(it) = fusion.native_loop(id).filter(|it| it.latch == id) {
                self.native_loop(it, loop_start, &numbers);
            }
        }
        within(REGISTERS, self.size, REGISTER_FILE_BYTES)?;
        log::debug!(
            "{} steps, {:?} registers, {:?}",
            self.program.steps.len(),
            self.allocation.counts,
            self.program.shape
        );
        Ok(Program {
            register_file_size: self.size as u32,
            ..self.program
        })
    }

    fn exit(&mut self, id: BlockId, numbers: &[usize]) -> Exit {
        let block = &self.function.blocks[id];
        match &block.exit {
            ir::Exit::Return => Exit::Return,
            ir::Exit::Jump(to) => {
                let edge = self.edge((id, 0), numbers);
                match self.cfg.loop_at(to.target).filter(|it| it.latch == id) {
                    Some(it) => Exit::Repeat {
                        edge,
                        polls: super::shape::polls(self.function, it),
                        site: block.site,
                    },
                    None => Exit::Jump(edge),
                }
            }
            &ir::Exit::Branch(condition, _) => {
                let branch = if self.uniformity.is_varying(condition) {
                    Exit::Branch
                } else {
                    Exit::UniformBranch
                };
                branch(
                    self.register(condition),
                    [0, 1].map(|number| self.edge((id, number), numbers)),
                )
            }
        }
    }

    /// Emits an edge's moves, in an order in which none overwrites what another has yet to read.
    fn edge(&mut self, (source, number): (BlockId, usize), numbers: &[usize]) -> Edge {
        self.release_scratch();
        let edge = &self.function.blocks[source].exit.edges()[number];
        let (start, masked) = (
            self.program.steps.len(),
            is_masked(&self.cfg, self.uniformity, (source, number), edge.target),
        );
        let pairs = self.function.blocks[edge.target]
            .params
            .iter()
            .zip(&edge.args);
        let mut moves: Vec<_> = pairs
            .map(|(&param, &arg)| (param, arg, self.register(param), self.register(arg)))
            .collect();
        moves.retain(|&(_, _, to, from)| to != from);
        let writers: FxHashMap<Register, usize> =
            moves.iter().zip(0..).map(|(it, at)| (it.2, at)).collect();
        // For each move, how many others have yet to read what it overwrites.
        let mut readers = vec![0; moves.len()];
        moves
            .iter()
            .filter_map(|it| writers.get(&it.3))
            .for_each(|&writer| readers[writer] += 1);
        let mut ready: Vec<usize> = (0..moves.len())
            .rev()
            .filter(|&at| readers[at] == 0)
            .collect();
        let mut unseen = 0..moves.len();
        loop {
            let source = if let Some(at) = ready.pop() {
                let (param, arg, to, from) = moves[at];
                self.copy(
                    self.function[param].ty,
                    (to, self.class(param)),
                    (from, self.class(arg)),
                    masked,
                );
                from
            } else if let Some(at) = unseen.find(|&at| readers[at] > 0) {
                // Only cycles are left. Setting one source aside opens its cycle.
                let (_, arg, _, from) = moves[at];
                let class = self.class(arg);
                self.release_scratch();
                moves[at].3 = self.scratch(class);
                self.copy(
                    self.function[arg].ty,
                    (moves[at].3, class),
                    (from, class),
                    false,
                );
                from
            } else {
                break;
            };
            if let Some(&writer) = writers.get(&source) {
                readers[writer] -= 1;
                ready.extend((readers[writer] == 0).then_some(writer));
            }
        }
        Edge {
            target: numbers[edge.target],
            moves: start..self.program.steps.len(),
        }
    }

    fn copy(
        &mut self,
        ty: Ty,
        (to, class): (Register, Class),
        from: (Register, Class),
        masked: bool,
    ) {
        let isa = self.program.isa;
        if class == Class::Scalar {
            let op = if ty == Ty::Bool {
                Op::BoolCopy
            } else {
                Op::Copy
            };
            return self.push(
                arithmetic::scalar(isa, op, ty == Ty::Long),
                to,
                &[from.0],
                0,
            );
        }
        let run = arithmetic::transfer(isa, ty, from.1 == Class::Scalar, masked);
        if masked {
            self.push(run, to, &[Register::ACTIVE, from.0, to], 0)
        } else {
            self.push(run, to, &[from.0], 0)
        }
    }

    pub fn push(&mut self, run: StepFn, result: Register, args: &[Register], detail: u32) {
        let args = [0, 1, 2].map(|index| args.get(index).copied().unwrap_or_default());
        self.program.steps.push(Step {
            run,
            result,
            args,
            detail,
        });
    }

    pub fn class(&self, value: Value) -> Class {
        Class::of(self.function, self.uniformity, value)
    }

    pub fn register(&mut self, value: Value) -> Register {
        let class = self.class(value);
        match self.function[value].kind {
            Kind::Const(bits) => self.preset(Preset::Scalar(bits), class),
            Kind::Undef => self.preset(Preset::Scalar(0), class),
            Kind::Input(input) => self.preset(Preset::Input(input), class),
            _ => {
                let offset = u64::from(self.allocation.numbers[value.index()]) * self.width(class);
                Register((self.origins[class as usize] + offset) as u32)
            }
        }
    }

    /// A register that holds `value` in every lane, even if it is uniform.
    pub fn vector(&mut self, value: Value) -> Register {
        let (ty, register) = (self.function[value].ty, self.register(value));
        if self.uniformity.is_varying(value) {
            return register;
        }
        if ty == Ty::Word && self.function.constant(value) == Some(0) {
            return self.preset(Preset::Zeros, Class::Words);
        }
        let spare = self.scratch(Class::varying(ty));
        self.copy(
            ty,
            (spare, Class::varying(ty)),
            (register, Class::Scalar),
            false,
        );
        spare
    }

    pub(crate) fn preset(&mut self, preset: Preset, class: Class) -> Register {
        if let Some(&register) = self.presets.get(&preset) {
            return register;
        }
        let register = self.reserve(class, 1);
        self.presets.insert(preset, register);
        self.program.presets.push((preset, register));
        register
    }

    /// The position in [`Program::regions`] of a constant key.
    pub fn region(&mut self, space: Space, key: u32) -> usize {
        *self.regions.entry((space, key)).or_insert_with(|| {
            self.program.regions.push((space, key));
            self.program.regions.len() - 1
        })
    }

    pub fn scratch(&mut self, class: Class) -> Register {
        let used = self.scratch[class as usize].1;
        if used == self.scratch[class as usize].0.len() {
            let register = self.reserve(class, 1);
            self.scratch[class as usize].0.push(register);
        }
        self.scratch[class as usize].1 += 1;
        self.scratch[class as usize].0[used]
    }

    pub(crate) fn release_scratch(&mut self) {
        self.scratch.iter_mut().for_each(|(_, used)| *used = 0);
    }

    fn width(&self, class: Class) -> u64 {
        class.width(self.program.shape.lanes)
    }

    /// Adds `count` registers to the file, and gives the first.
    pub fn reserve(&mut self, class: Class, count: u32) -> Register {
        let start = self.size.next_multiple_of(self.width(class).min(64));
        self.size = start + u64::from(count) * self.width(class);
        Register(start as u32)
    }
}
