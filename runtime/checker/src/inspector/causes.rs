//! Records the causes of NaNs and infinities, and reports those whose value is stored.
//!
//! The shader carries each cause's number, its [`Blame`], beside the value. Numbers hold for one
//! batch.

use hornito_base::options::Kind;
use hornito_engine::probe::{Event, Operand};
use hornito_ir::{Blame, Cause, Components, Numeral, Op, SiteId, Space};
use hornito_memory::image::Numeric;
use rustc_hash::FxHashMap;

use super::Inspector;
use super::targets::{Target, TargetKey};
use crate::inspection::{Defect, HitKey, NonFinite, Words};

/// The blame of the first cause. Later ones count down.
const FIRST_BLAME: u16 = u16::MAX;
/// The blame of each cause for which no number is left.
const UNRECORDED: u16 = 1;
/// An instruction's operands are recorded until it has this share of the numbers that are left. One
/// whose results are discarded again and again thus leaves room for the others.
const SHARE: usize = 4;
/// The bits that are set in the upper half-word of any NaN or infinity, whatever its width.
const EXPONENT: u32 = 0x7c00;

/// One invocation's making of a value that is not finite.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Record {
    site: SiteId,
    cause: Cause,
    /// Absent if it stands for all that its instruction has made beyond its share.
    particulars: Option<Particulars>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Particulars {
    lane: usize,
    words: Words,
}

/// Those of the current batch.
#[derive(Default)]
pub(super) struct Causes {
    records: Vec<Record>,
    blames: FxHashMap<Record, u16>,
    /// How many records each instruction has.
    counts: FxHashMap<SiteId, usize>,
    /// A blame may then be that of either byte of its half-word.
    has_8_bit_floats: bool,
}

impl Causes {
    pub fn clear(&mut self) {
        if !self.records.is_empty() {
            *self = Self::default();
        }
    }

    fn room(&self) -> usize {
        usize::from(FIRST_BLAME - UNRECORDED) - self.records.len()
    }

    fn has_room_for(&self, site: SiteId) -> bool {
        self.counts.get(&site).copied().unwrap_or(0) < self.room() / SHARE
    }

    fn blame(&mut self, record: Record) -> u16 {
        if let Some(&known) = self.blames.get(&record) {
            return known;
        }
        if self.room() == 0 {
            return UNRECORDED;
        }
        let blame = FIRST_BLAME - self.records.len() as u16;
        *self.counts.entry(record.site).or_default() += 1;
        self.blames.insert(record.clone(), blame);
        self.records.push(record);
        blame
    }
}

impl Inspector<'_> {
    pub(super) fn follow_blame(&mut self, probe: Blame, event: Event<'_>, answers: &mut [u32]) {
        match probe {
            Blame::Cause(cause) => self.record_causes(cause, event, answers),
            Blame::Stored { space, size } => self.judge_stores(space, size, event),
            Blame::Written => self.judge_texels(event),
            Blame::Get | Blame::Set | Blame::Hidden(_) => {}
        }
    }

    fn record_causes(&mut self, cause: Cause, event: Event<'_>, answers: &mut [u32]) {
        let causes = &mut self.causes;
        causes.has_8_bit_floats |= cause.result.bits() == 8;
        let record = |particulars| Record {
            site: event.site,
            cause,
            particulars,
        };
        let mut lanes = event.active.lanes().peekable();
        while let Some(lane) = lanes.next_if(|_| causes.has_room_for(event.site)) {
            let words = event.args.iter().map(|arg| arg.at(lane)).collect();
            let blame = causes.blame(record(Some(Particulars { lane, words })));
            answers[lane] = u32::from(blame) << 16;
        }
        if lanes.peek().is_some() {
            let blame = causes.blame(record(None));
            lanes.for_each(|lane| answers[lane] = u32::from(blame) << 16);
        }
    }

    fn judge_stores(&mut self, space: Space, size: u8, event: Event<'_>) {
        for lane in event.active.lanes() {
            let [key, offset, word, blames] = [0, 1, 2, 3].map(|at| event.args[at].at(lane));
            // A store that misses its buffer is dropped.
            let end = u64::from(offset) + u64::from(size);
            let lands = matches!(&*self.target(TargetKey::new(space, key)),
                    Target::Bytes(bytes) if end <= bytes.range.size());
            for shift in [0, 16].into_iter().filter(|_| lands) {
                self.judge_half(event.site, lane, word >> shift, blames >> shift);
            }
        }
    }

    fn judge_texels(&mut self, event: Event<'_>) {
        let (place, components) = event.args.split_at(Blame::TEXEL_PLACE);
        for lane in event.active.lanes() {
            let [key, x, y, z, level] = [0, 1, 2, 3, 4].map(|at| place[at].at(lane));
            let target = self.target(TargetKey::Descriptor(key));
            let Target::Image(texels, _) = &*target else {
                continue;
            };
            let [width, height, slices] = texels.view.extent(level);
            if x >= width || y >= height || z >= slices {
                continue;
            }
            // The components that the format lacks are dropped.
            let format = texels.view.format();
            for (component, bits) in components.chunks(2).zip(format.component_bits()) {
                self.judge_component(event.site, lane, component, format.numeric(), bits);
            }
        }
    }

    /// `component` holds a word and its blames, which go to a field of so many `bits`.
    fn judge_component(
        &mut self,
        site: SiteId,
        lane: usize,
        component: &[Operand<'_>],
        numeric: Numeric,
        bits: u32,
    ) {
        let [word, blames] = [0, 1].map(|at| component[at].at(lane));
        let float = f32::from_bits(word);
        let shifts: &[u32] = match (numeric, bits) {
            (Numeric::Sfloat, 16) if float.is_finite() => {
                return self.judge_narrowing(site, lane, float);
            }
            (Numeric::Sfloat | Numeric::Uint | Numeric::Sint, 32..) => &[0, 16],
            (Numeric::Uint | Numeric::Sint, 16) => &[0],
            (Numeric::Sfloat, _) => &[16],
            (Numeric::Ufloat, _) if float != f32::NEG_INFINITY => &[16],
            // The other formats clamp what they are given.
            _ => &[],
        };
        for shift in shifts {
            self.judge_half(site, lane, word >> shift, blames >> shift);
        }
    }

    /// A write to a texel of 16-bit floats may itself be the cause.
    fn judge_narrowing(&mut self, site: SiteId, lane: usize, float: f32) {
        let half = Op::F32ToF16.evaluate(false, [float.to_bits().into(), 0, 0]) as u32;
        if half & EXPONENT != EXPONENT {
            return;
        }
        let mut cause = Cause {
            result: Numeral::Half,
            ..Cause::default()
        };
        cause.operands[0] = Components {
            numeral: Numeral::Float,
            count: 1,
        };
        let words = Words::from_slice(&[half, float.to_bits()]);
        let record = Record {
            site,
            cause,
            particulars: Some(Particulars { lane, words }),
        };
        self.report_cause(record, site, lane);
    }

    /// Looks at the lower halves of a stored word and of its blames.
    fn judge_half(&mut self, store: SiteId, lane: usize, word: u32, blames: u32) {
        let blame = blames as u16;
        // A blame outlasts its value where an atomic or a write of single bytes has replaced that.
        let is_spoilt = |shift: u32| (word << shift) & EXPONENT == EXPONENT;
        if blame == 0 || !(is_spoilt(0) || self.causes.has_8_bit_floats && is_spoilt(8)) {
            return;
        }
        match self.causes.records.get(usize::from(FIRST_BLAME - blame)) {
            Some(record) => self.report_cause(record.clone(), store, lane),
            None if blame == UNRECORDED => self.leave_unchecked(
                "a NaN or an infinity was stored whose cause there was no room to record".into(),
            ),
            // The value was read from unwritten memory, and so was its blame.
            None => {}
        }
    }

    fn report_cause(&mut self, record: Record, store: SiteId, lane: usize) {
        let key = HitKey::new(Kind::NonFinite, record.site).with_other(Some(store));
        if let Some(known) = self.results.hits.get_mut(&key) {
            known.count += 1;
            return;
        }
        let maker = record
            .particulars
            .as_ref()
            .map(|it| self.roster.who(it.lane));
        let defect = Defect::NonFinite(NonFinite {
            cause: record.cause,
            words: record.particulars.map(|it| it.words),
            storer: self.roster.who(lane),
        });
        self.hit_by(key, maker, 1, defect);
    }
}
