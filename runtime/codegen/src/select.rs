//! Expands a region into machine instructions, once for each of the vectors that run side by side.

mod recipes;

use hornito_ir::Op;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::machine::*;
use crate::pattern::{Pattern, splitting_bits};
use crate::region::{
    CodeRegion, ExitMove, Family, Instruction, LoopExit, Operand, Repeat, Sharing,
};
use crate::width::Width;

/// Whether the 32-bit form of `op` can be compiled, with these operands.
pub fn supports(op: Op, args: &[Operand]) -> bool {
    let mut selector = Selector::new(Width::Ymm, 1);
    let args: SmallVec<[Values; 3]> = args.iter().map(|&arg| selector.read(arg)).collect();
    selector.recipe(op, &args).is_some()
}

/// `patterns` has one for each family. Fails if an op has no recipe.
pub(crate) fn select<'a>(
    region: &'a CodeRegion,
    patterns: &'a [Pattern],
    width: Width,
    copies: u32,
) -> Option<Body<'a>> {
    let mut selector = Selector::new(width, copies);
    selector.sites = vec![None; patterns.len()];
    if let Some(repeat) = &region.repeat {
        selector.begin(repeat);
    }
    for instruction in &region.instructions {
        match *instruction {
            Instruction::Op {
                op,
                ref args,
                result,
            } => {
                let args: SmallVec<[Values; 3]> =
                    args.iter().map(|&arg| selector.read(arg)).collect();
                let values = selector.recipe(op, &args)?;
                selector.named.insert(result, values);
            }
            Instruction::Load {
                family,
                displacement,
                size,
                results,
            } => {
                let site = match selector.sites[family] {
                    Some(site) => site,
                    None => selector.site(&region.families[family], &patterns[family]),
                };
                selector.sites[family] = Some(site);
                let words = selector.load(site, displacement, size);
                selector.named.extend(
                    results
                        .into_iter()
                        .zip(words)
                        .filter_map(|(name, word)| Some((name?, word))),
                );
            }
            Instruction::Keep { home, value } => {
                let values = selector.read(value);
                for copy in 0..copies {
                    selector.push(Kind::Keep(home, copy), &[values[copy as usize]], &[], false);
                }
            }
            Instruction::Leave {
                condition,
                when,
                ref exit,
            } => {
                let condition = selector.read(condition);
                selector.leave(
                    |exit| Kind::Leave { exit, when },
                    &condition[..selector.count(&[condition])],
                    exit,
                );
            }
        }
    }
    if let Some(repeat) = &region.repeat {
        selector.leave(Kind::Repeat, &[], &repeat.pause);
    }
    let Selector {
        mut body,
        before_loop,
        ..
    } = selector;
    if let Some(before_loop) = before_loop {
        let begin = MachineInst {
            kind: Kind::Begin,
            args: smallvec![],
            seen: smallvec![],
            results: smallvec![],
        };
        body.insts
            .splice(..0, before_loop.into_iter().chain([begin]));
    }
    body.drop_dead_code();
    Some(body)
}

/// A value for each of the vectors that run side by side; only the first `Body::copies` count.
pub(crate) type Values = [Value; 4];

/// What a family's loads share.
#[derive(Clone, Copy)]
struct Prepared {
    site: usize,
    base: Values,
    index: Values,
    predicate: Option<Values>,
    distances: Option<Values>,
}

/// A survey that has been emitted.
#[derive(Clone, Copy)]
struct Surveyed {
    survey: Survey,
    /// Whether it is made before the loop.
    is_invariant: bool,
    /// For a window, each lane's distance from its pointer.
    distances: Option<Values>,
}

/// Families that agree in this share one survey.
#[derive(PartialEq, Eq, Hash)]
struct SurveyKey<'a> {
    index: Value,
    pattern: &'a Pattern,
    shift: u32,
    element: u32,
}

pub(crate) struct Selector<'a> {
    body: Body<'a>,
    /// In a loop, the instructions that are the same for every iteration.
    before_loop: Option<Vec<MachineInst>>,
    /// For each value, whether it may change from one iteration to the next.
    changes: Vec<bool>,
    named: FxHashMap<Operand, Values>,
    sources: FxHashMap<Source, Value>,
    sites: Vec<Option<Prepared>>,
    surveys: FxHashMap<SurveyKey<'a>, Surveyed>,
}

impl<'a> Selector<'a> {
    fn new(width: Width, copies: u32) -> Self {
        let body = Body {
            width,
            copies,
            insts: Vec::new(),
            sources: Vec::new(),
            is_shared: Vec::new(),
            sites: Vec::new(),
            exits: Vec::new(),
            carried: Vec::new(),
            saved: Vec::new(),
            frame_size: 0,
        };
        Self {
            body,
            before_loop: None,
            changes: Vec::new(),
            named: FxHashMap::default(),
            sources: FxHashMap::default(),
            sites: Vec::new(),
            surveys: FxHashMap::default(),
        }
    }

    pub fn width(&self) -> Width {
        self.body.width
    }

    fn value(&mut self, source: Option<Source>, is_shared: bool, changes: bool) -> Value {
        self.body.sources.push(source);
        self.body.is_shared.push(is_shared);
        self.changes.push(changes);
        self.changes.len() - 1
    }

    fn source(&mut self, source: Source) -> Value {
        if let Some(&value) = self.sources.get(&source) {
            return value;
        }
        let is_shared = !matches!(
            source,
            Source::Outside(Operand::Words(_) | Operand::Mask(_), _) | Source::Table(_)
        );
        let value = self.value(Some(source.clone()), is_shared, false);
        self.sources.insert(source, value);
        value
    }

    /// Calls `value` for each of the first `count` vectors. The others repeat the first.
    fn values(&mut self, count: usize, mut value: impl FnMut(&mut Self, usize) -> Value) -> Values {
        let mut values = [value(self, 0); 4];
        (1..count).for_each(|copy| values[copy] = value(self, copy));
        values
    }

    fn read(&mut self, operand: Operand) -> Values {
        let count = match operand {
            Operand::Made(_) => return self.named[&operand],
            Operand::Words(_) | Operand::Mask(_) => self.body.copies as usize,
            Operand::Scalar(_) | Operand::Constant(_) => 1,
        };
        self.values(count, |this, copy| {
            this.source(Source::Outside(operand, copy as u32))
        })
    }

    pub fn word(&mut self, word: u32) -> Values {
        self.read(Operand::Constant(word))
    }

    /// A constant that `word` gives for each lane of the chunk.
    fn table(&mut self, word: impl Fn(u32) -> u32) -> Values {
        let lanes = self.body.width.lanes();
        self.values(self.body.copies as usize, |this, copy| {
            this.source(Source::Table(
                (0..lanes)
                    .map(|lane| word(copy as u32 * lanes + lane))
                    .collect(),
            ))
        })
    }

    pub fn constant(&self, values: Values) -> Option<u32> {
        if let Some(Source::Outside(Operand::Constant(word), _)) = self.body.sources[values[0]] {
            Some(word)
        } else {
            None
        }
    }

    fn are_shared(&self, args: &[Values]) -> bool {
        args.iter().all(|arg| self.body.is_shared[arg[0]])
    }

    /// How many times an instruction on `args` is needed.
    fn count(&self, args: &[Values]) -> usize {
        if self.are_shared(args) {
            1
        } else {
            self.body.copies as usize
        }
    }

    /// Adds an instruction, in front of any loop if it `may_move` and nothing that it reads
    /// changes.
    fn push(
        &mut self,
        kind: Kind,
        args: &[Value],
        seen: &[Value],
        may_move: bool,
    ) -> &mut MachineInst {
        let is_invariant = may_move && args.iter().chain(seen).all(|&arg| !self.changes[arg]);
        let insts = self
            .before_loop
            .as_mut()
            .filter(|_| is_invariant)
            .unwrap_or(&mut self.body.insts);
        insts.push(MachineInst {
            kind,
            args: args.into(),
            seen: seen.into(),
            results: SmallVec::new(),
        });
        insts.last_mut().expect("it was just added")
    }

    fn compute(&mut self, kind: Kind, args: &[Value], is_shared: bool) -> Value {
        let result = self.value(None, is_shared, args.iter().any(|&arg| self.changes[arg]));
        self.push(kind, args, &[], true).results.push(result);
        result
    }

    pub fn emit(&mut self, kind: Kind, args: &[Values]) -> Values {
        let is_shared = self.are_shared(args);
        self.values(self.count(args), |this, copy| {
            this.compute(
                kind,
                &args
                    .iter()
                    .map(|arg| arg[copy])
                    .collect::<SmallVec<[_; 4]>>(),
                is_shared,
            )
        })
    }

    /// A select. With AVX-512, one that directly follows its comparison repeats that, which saves
    /// making a vector of the result. Any later, the registers that it compared may have been given
    /// to other values.
    pub fn choose(&mut self, condition: Values, yes: Values, no: Values) -> Values {
        let count = self.count(&[condition]);
        let insts = &self.body.insts;
        match &insts[insts.len().saturating_sub(count)..] {
            last @ &[
                MachineInst {
                    kind: Kind::Compare(opcode, immediate),
                    ref results,
                    ..
                },
                ..,
            ] if self.width() == Width::Zmm && results[..] == condition[..1] => {
                let [x, y] =
                    [0, 1].map(|side| std::array::from_fn(|copy| last[copy % count].args[side]));
                self.emit(Kind::SelectWhere(opcode, immediate), &[x, y, yes, no])
            }
            _ => self.emit(Kind::Select, &[condition, yes, no]),
        }
    }

    fn begin(&mut self, repeat: &Repeat) {
        self.before_loop = Some(Vec::new());
        for (&name, &ExitMove { home, .. }) in repeat.carried.iter().zip(&repeat.pause.moves) {
            let initial = if let Operand::Scalar(register) = home {
                let slot = self.body.reserve(4);
                self.body.saved.push(SavedScalar { register, slot });
                [self.source(Source::Frame(slot)); 4]
            } else {
                self.read(home)
            };
            let values = self.plain(LOAD, &[initial]);
            values.iter().for_each(|&value| self.changes[value] = true);
            self.body
                .carried
                .extend(&values[..self.body.copies as usize]);
            self.named.insert(name, values);
        }
    }

    fn leave(&mut self, kind: impl Fn(usize) -> Kind, conditions: &[Value], exit: &'a LoopExit) {
        let copies = self.body.copies as usize;
        let seen: Vec<_> = exit
            .moves
            .iter()
            .flat_map(|moved| self.read(moved.value).into_iter().take(copies))
            .collect();
        self.push(kind(self.body.exits.len()), conditions, &seen, false);
        self.body.exits.push(exit);
    }

    /// Examines and bounds a family's offsets.
    fn site(&mut self, family: &'a Family, pattern: &'a Pattern) -> Prepared {
        let base = self.read(family.base);
        let index = self.read(family.index);
        let predicate = family.predicate.map(|predicate| self.read(predicate));
        let groups = self.body.chunk() / pattern.group(self.body.width);
        let limits = self.body.reserve(8);
        let pointers = self.body.reserve(8 * groups);
        let site = self.body.sites.len();
        let mut prepared = Prepared {
            site,
            base,
            index,
            predicate,
            distances: None,
        };
        let key = SurveyKey {
            index: index[0],
            pattern,
            shift: family.shift,
            element: family.element(),
        };
        let surveyed = match pattern {
            Pattern::Scattered => Some(self.bound_each_lane(family, prepared, limits)),
            Pattern::Fixed(steps)
                if self.are_shared(&[index]) && steps.iter().all(|&step| step == 0) =>
            {
                None
            }
            _ => Some(self.surveys.get(&key).copied().unwrap_or_else(|| {
                let surveyed = self.match_pattern(family, pattern, index);
                self.surveys.insert(key, surveyed);
                surveyed
            })),
        };
        self.push(
            Kind::Point(site),
            &[],
            &[base[0], index[0]],
            surveyed.is_none_or(|surveyed| surveyed.is_invariant),
        );
        self.body.sites.push(LoadSite {
            family,
            pattern,
            survey: surveyed.map(|surveyed| surveyed.survey),
            limits,
            pointers,
        });
        prepared.distances = surveyed.and_then(|surveyed| surveyed.distances);
        prepared
    }

    fn survey(&mut self, args: [Values; 3], predicate: Option<Values>, span: u32) -> Surveyed {
        let leaders = self.body.reserve(4 * self.body.chunk());
        let verdicts = self.body.reserve(4 * self.body.copies);
        let survey = Survey {
            leaders,
            verdicts,
            span,
        };
        let is_invariant = args
            .iter()
            .chain(&predicate)
            .flatten()
            .all(|&value| !self.changes[value]);
        for copy in 0..self.body.copies {
            let seen = predicate.map(|predicate| predicate[copy as usize]);
            self.push(
                Kind::Survey { survey, copy },
                &args.map(|arg| arg[copy as usize]),
                seen.as_slice(),
                is_invariant,
            );
        }
        Surveyed {
            survey,
            is_invariant,
            distances: None,
        }
    }

    /// Leaves each lane's own offset in the frame, moved into bounds.
    fn bound_each_lane(&mut self, family: &Family, prepared: Prepared, limits: u32) -> Surveyed {
        let scaled = self.by(SHL_BY, prepared.index, family.shift);
        let base = self.with(ADD, prepared.base, family.displacement);
        let offsets = self.plain(ADD, &[scaled, base]);
        let last = [self.source(Source::Frame(limits + 4)); 4];
        let bounded = self.plain(UMIN, &[offsets, last]);
        let placed = family.origins().map_or(bounded, |origins| {
            let origins = self.read(Operand::Words(origins));
            self.plain(ADD, &[bounded, origins])
        });
        self.survey([placed, offsets, bounded], prepared.predicate, 1)
    }

    /// Leaves each group's index, its *leader*, in the frame. Checks the other lanes against it.
    fn match_pattern(&mut self, family: &Family, pattern: &Pattern, index: Values) -> Surveyed {
        let lanes = self.body.width.lanes();
        let group = pattern.group(self.body.width);
        let span = group.div_ceil(lanes);
        let firsts = self.table(|lane| (lane % lanes) & !(group - 1));
        let mut leader = 0;
        let mut leaders = self.values(self.body.copies as usize, |this, copy| {
            if (copy as u32).is_multiple_of(span) {
                leader = this.compute(Kind::Plain(PERMUTE, None), &[firsts[0], index[copy]], false);
            }
            leader
        });
        if let Pattern::Window {
            unaligned: bits @ 1..,
            ..
        } = *pattern
        {
            leaders = self.with(AND, leaders, !bits);
        }
        let steps = self.plain(SUB, &[index, leaders]);
        let (expected, distances) = match *pattern {
            Pattern::Window { reach, .. } => {
                let near = self.with(UMIN, steps, reach);
                let near = if splitting_bits(family) == 0 {
                    near
                } else {
                    self.with(AND, near, !splitting_bits(family))
                };
                // Whole words are picked by their numbers, and narrower elements by their bytes.
                let unit_shift = if family.element() == 4 { 2 } else { 0 };
                let distances = match family.shift as i32 - unit_shift {
                    0 => near,
                    shift @ 1.. => self.by(SHL_BY, near, shift.unsigned_abs()),
                    shift => self.by(SHR_BY, near, shift.unsigned_abs()),
                };
                (near, Some(distances))
            }
            Pattern::Fixed(ref fixed) => (self.table(|lane| fixed[(lane % group) as usize]), None),
            Pattern::Scattered => (steps, None),
        };
        let surveyed = self.survey([leaders, steps, expected], None, span);
        Surveyed {
            distances,
            ..surveyed
        }
    }

    fn load(&mut self, prepared: Prepared, displacement: u32, size: u32) -> [Values; 4] {
        let site = &self.body.sites[prepared.site];
        let is_shared = site.family.memory == Sharing::Uniform;
        let count = if self.body.transposes(site, size) {
            4
        } else {
            size.div_ceil(4) as usize
        };
        let mut words = [[0; 4]; 4];
        let copies = if is_shared {
            1
        } else {
            self.body.copies as usize
        };
        for copy in 0..copies {
            let results: SmallVec<_> = (0..count)
                .map(|_| self.value(None, is_shared, true))
                .collect();
            words
                .iter_mut()
                .zip(&results)
                .for_each(|(word, &result)| word[copy..].fill(result));
            let kind = Kind::Load {
                site: prepared.site,
                copy: copy as u32,
                displacement,
                size,
            };
            let seen = [prepared.base, prepared.index]
                .into_iter()
                .chain(prepared.predicate)
                .map(|values| values[copy]);
            let distances = prepared.distances.map(|distances| distances[copy]);
            self.push(
                kind,
                distances.as_slice(),
                &seen.collect::<SmallVec<[_; 3]>>(),
                false,
            )
            .results = results;
        }
        if size < 4 {
            words[0] = self.with(AND, words[0], (1 << (8 * size)) - 1);
        }
        words
    }
}
