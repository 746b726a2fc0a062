//! Takes a shader through every stage, and holds the result.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use std::time::Instant;

use hornito_ir::{Cfg, Value};
use memmap2::{Mmap, MmapMut};

use crate::allocate::{Location, Pause, Sizes, assemble};
use crate::analysis::{Assumption, Setting, Shapes};
use crate::backend::{Target, publish};
use crate::interface::{Counter, CoverageFlag, EscapeKind, Input, Step, StopKind};
use crate::lower::{ITERATIONS_PER_TURN, Lowered, lower};
use crate::machine::{Class, Inst, Reg, Source};
use crate::request::{Request, Seating};
use crate::{tidy, width};

/// The code reaches its state and its frames by signed 32-bit displacements.
const LARGEST_FRAME: usize = 1 << 30;

const CACHE_LINE: usize = 64;

/// Why a shader has no machine code. The interpreter can still run it.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the shader is too large")]
    TooLarge,
    #[error("an instruction cannot be encoded: {0}")]
    Encoding(String),
    #[error("the system refuses executable pages: {0}")]
    Pages(#[from] std::io::Error),
}

pub(crate) struct Stop {
    pub kind: StopKind,
    pub pause: Pause,
}

pub(crate) struct Escape {
    pub kind: EscapeKind,
    pub pause: Pause,
    /// How often it has been taken.
    pub count: AtomicU64,
}

/// A shader's machine code. Its pages are writable while it is copied in, and executable only
/// afterwards.
pub struct Code {
    pub(crate) pages: Mmap,
    /// Offsets in the pages: of the instructions, of the two entries, and of the first block.
    instructions: std::ops::Range<usize>,
    pub(crate) start: usize,
    pub(crate) reenter: usize,
    pub(crate) begin: usize,
    pub(crate) target: Target,
    pub(crate) seating: Seating,
    /// The lanes of a chunk.
    pub(crate) width: usize,
    /// Each is a whole number of cache lines.
    pub(crate) sizes: Sizes,
    pub(crate) inputs: Vec<(Input, Location)>,
    pub(crate) stops: Vec<Stop>,
    pub(crate) escapes: Vec<Escape>,
    /// The offset of each [`Step::idle_flag`].
    pub(crate) idle_flags: Vec<usize>,
    /// The offset of each [`KeyCache`](crate::interface::KeyCache).
    pub(crate) key_caches: Vec<usize>,
    pub(crate) counters: Vec<Counter>,
    pub(crate) coverage_flags: Vec<CoverageFlag>,
    assumptions: Vec<Assumption>,
    needs_padding: bool,
    /// How often it has made a rescue that other code could avoid.
    pub(crate) rescues: AtomicU64,
    /// How often a chunk has started, and how often it has taken a turn in a loop.
    pub(crate) starts: AtomicU64,
    pub(crate) turns: AtomicU64,
}

impl std::fmt::Debug for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let bytes = self.instructions.len();
        write!(
            f,
            "{bytes} bytes for {:?}, in chunks of {} lanes",
            self.target, self.width
        )
    }
}

impl Code {
    /// The shader must not be one that [`may_wait`](crate::may_wait).
    pub fn compile(request: &Request<'_>) -> Result<Self, Refusal> {
        let start = Instant::now();
        let function = &request.shader.function;
        let target = request.target;
        let mut setting = Setting {
            function,
            uniformity: &request.shader.uniformity,
            cfg: &Cfg::new(function),
            homes: &function.homes(),
            seating: request.seating,
            target,
            width: width::narrowest(target),
        };
        let attempt = |setting: Setting<'_>| {
            let (shapes, assumptions) = Shapes::new(setting, request.sample);
            let fits = setting.seating.local_size * setting.width < LARGEST_FRAME;
            let mut lowered = fits.then(|| lower(setting, &shapes, request))??;
            tidy::run(&mut lowered.body, target);
            Some((lowered, assumptions))
        };
        let mut trial = None;
        setting.width = width::choose(setting, || {
            trial = attempt(setting);
            trial
                .as_ref()
                .map(|(lowered, _)| width::Trial::new(&lowered.body, target))
        });
        let reusable = trial.filter(|_| setting.width == width::narrowest(target));
        let (mut lowered, assumptions) = reusable
            .or_else(|| attempt(setting))
            .ok_or(Refusal::TooLarge)?;
        let inputs = place_inputs(&mut lowered, target);
        let assembled =
            assemble(&lowered.body, target, lowered.reserved).map_err(Refusal::Encoding)?;

        let encoded = assembled.encoded;
        let mut pages = MmapMut::map_anon(encoded.bytes.len())?;
        pages.copy_from_slice(&encoded.bytes);
        let pages = pages.make_exec()?;
        publish(&pages);
        // A stop in a block that nothing leads to has no place, and is never reached.
        let padded = |pauses: Vec<Pause>| {
            pauses
                .into_iter()
                .chain(std::iter::repeat_with(Pause::default))
        };
        let key_cache = |kind: &EscapeKind| match *kind {
            EscapeKind::Key(_, cache) => Some(cache),
            _ => None,
        };
        let key_caches = lowered.escapes.iter().filter_map(key_cache).collect();
        let stops = lowered.stops.into_iter().zip(padded(assembled.stops));
        let escapes = lowered.escapes.into_iter().zip(padded(assembled.escapes));
        let code = Self {
            pages,
            instructions: encoded.instructions,
            start: encoded.start,
            reenter: encoded.reenter,
            begin: assembled.begin,
            target,
            seating: request.seating,
            width: setting.width,
            sizes: Sizes {
                state: assembled.sizes.state.next_multiple_of(CACHE_LINE),
                // An odd number of lines keeps the frames out of each other's cache sets.
                frame: (assembled.sizes.frame.div_ceil(CACHE_LINE) | 1) * CACHE_LINE,
            },
            inputs,
            stops: stops.map(|(kind, pause)| Stop { kind, pause }).collect(),
            escapes: escapes
                .map(|(kind, pause)| Escape {
                    kind,
                    pause,
                    count: 0.into(),
                })
                .collect(),
            idle_flags: lowered.idle_flags,
            key_caches,
            counters: lowered.counters,
            coverage_flags: lowered.coverage_flags,
            assumptions,
            needs_padding: lowered.has_walk || !request.strays.is_empty(),
            rescues: 0.into(),
            starts: 0.into(),
            turns: 0.into(),
        };
        log::debug!(
            "compiled {} instructions to {code:?}, at {:p}, with {} stops and {} assumptions, in {:.1?}",
            function.body().count(),
            code.instructions().as_ptr(),
            code.stops.len(),
            code.assumptions.len(),
            start.elapsed(),
        );
        log::trace!(
            "{:?}\n{function}\ncode: {}",
            request.seating,
            hexadecimal(code.instructions())
        );
        Ok(code)
    }

    /// The encoded instructions, without their constants.
    pub fn instructions(&self) -> &[u8] {
        &self.pages[self.instructions.clone()]
    }

    /// The lanes of a chunk.
    pub fn lanes(&self) -> usize {
        self.width
    }

    /// Whether the code may run a dispatch for which `word` is the [sample](Request::sample).
    pub fn suits(&self, word: impl Fn(Value) -> Option<u32>) -> bool {
        self.assumptions.iter().all(|it| it.holds(word(it.value)))
    }

    /// Whether the code gives right results only where padding follows all of each region. Walks
    /// and strays take the rest of a region to be out of bounds, since they are not rescued.
    pub fn needs_padding(&self) -> bool {
        self.needs_padding
    }

    /// Whether the interpreter runs this instruction for the code.
    pub fn leaves_to_interpreter(&self, value: Value) -> bool {
        let is_it = |stop: &Stop| matches!(stop.kind, StopKind::Step(Step { instruction, .. }) if instruction == value);
        self.stops.iter().any(is_it)
    }

    /// The accesses that have been rescued so often that a slower test of each lane would pay.
    /// It is empty until their rescues have cost about as much as compiling again.
    pub fn strays(&self) -> Vec<Value> {
        /// Compiling so many bytes takes as long as a rescue.
        const BYTES_PER_RESCUE: u64 = 2;
        /// So many lanes with their own tests take as long as a rescue.
        const LANES_PER_RESCUE: u64 = 200;
        /// What a loop that never takes a turn is supposed to run.
        const SHORT_LOOP: u64 = 8;
        let rescues = self.rescues.load(Relaxed);
        if rescues * BYTES_PER_RESCUE < self.instructions.len() as u64 {
            return Vec::new();
        }
        let [starts, turns] = [&self.starts, &self.turns].map(|count| count.load(Relaxed));
        let stray = |escape: &Escape| match &escape.kind {
            EscapeKind::Rescue(rescue) if rescue.is_avoidable => {
                let runs = match rescue.is_in_loop {
                    true => starts * SHORT_LOOP + turns * ITERATIONS_PER_TURN,
                    false => starts,
                };
                let is_costly =
                    escape.count.load(Relaxed) * LANES_PER_RESCUE > runs * self.width as u64;
                is_costly.then_some(rescue.instruction)
            }
            _ => None,
        };
        let strays: Vec<Value> = self.escapes.iter().filter_map(stray).collect();
        if strays.is_empty() {
            // The next look is due after as many again.
            self.rescues.store(0, Relaxed);
        }
        strays
    }
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Gives an offset to each input that the code reads.
fn place_inputs(lowered: &mut Lowered, target: Target) -> Vec<(Input, Location)> {
    let body = &mut lowered.body;
    let mut is_read = vec![false; body.registers.len()];
    for block in &body.blocks {
        let reads = block
            .insts
            .iter()
            .flat_map(Inst::reads)
            .chain(block.exit.reads().iter().copied());
        reads.for_each(|reg| is_read[body.needed(reg).index()] = true);
    }
    let mut inputs: Vec<(Input, Reg)> = lowered
        .inputs
        .drain()
        .filter(|(_, reg)| is_read[reg.index()])
        .collect();
    inputs.sort_by_key(|&(_, reg)| (body[reg].class == Class::Scalar, reg));
    let place = |(input, reg): (Input, Reg)| {
        let register = &mut body.registers[reg.index()];
        let Source::Input(base, offset) = &mut register.source else {
            unreachable!("an input's register is one");
        };
        let bytes = match register.class {
            Class::Scalar => size_of::<u64>(),
            _ => target.lanes() * size_of::<u32>(),
        };
        let (size, location): (_, fn(usize) -> Location) = match *base {
            Reg::FRAME => (&mut lowered.reserved.frame, Location::Frame),
            _ => (&mut lowered.reserved.state, Location::State),
        };
        let start = size.next_multiple_of(bytes);
        *size = start + bytes;
        *offset = start as i32;
        (input, location(start))
    };
    inputs.into_iter().map(place).collect()
}
