//! Probes: the instructions with which the checker watches a shader, and with which a shader
//! prints.

use super::{
    Barrier, Blame, Claim, Effects, Hook, ImageCall, Model, Ordering, Orders, Progress, Rule,
    Scope, SiteId, Space, Storage, Track,
};
use crate::ty::Ty;

/// What happens to a value at a place where it must be defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sink {
    Branch,
    Address,
    Buffer,
    Image,
    RayQuery,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Probe {
    /// `(x, y, z)`. A batch starts, with this first workgroup.
    Begin,
    /// `(fails, operand...)`.
    Rule(Rule),
    /// `(fails, origin)`. See [`Origin`].
    Use(Sink),
    /// `(matters, key, offset, word, origin)`. Precedes an access, and shows it to the checker for
    /// the invocations where `matters` holds. `word` and `origin` are those of the value to store.
    /// It may yield the origin of what the memory holds. An access of no bytes only uses its
    /// descriptor.
    Access(Touch),
    /// `(key)`, in the prologue. Yields the least offset at which the checker must see such an
    /// access to that buffer.
    Limit { size: u8, may_race: bool },
    /// `(key, offset)`. So many bytes of shared memory are zeroed.
    Clear(u32),
    /// Has the operands of the image instruction that it precedes. May yield the origin of the
    /// texels that it reads.
    Texel(ImageCall, Touch),
    /// `(key, offset, has_written)`. Directly follows an atomic access, and takes the releases that
    /// go through it.
    Handover(Handover),
    /// `(matters, low, high)`. A ray query starts from the acceleration structure at that address.
    Structure,
    /// Follows a barrier.
    Barrier(Barrier),
    /// Has a word for each component of the arguments of a `DebugPrintf`, and two for a 64-bit one.
    Print,
    /// `(value)`. Yields a value that was read from a local variable. `check_values` takes it out.
    Read,
    /// `(value, is_undefined)`. Yields the result of an operation. `check_values` takes it out.
    Result,
    /// For the check of NaNs and infinities.
    Blame(Blame),
    /// For the check of loops that wait.
    Progress(Progress),
    /// For an observer, and not for the checker.
    Observe(Hook),
    /// `(condition)`. Notes for coverage which ways the invocations go. It needs no watcher.
    Cover(Cover),
}

/// The [points](hornito_base::options::Reached) that an invocation reaches if its condition holds,
/// and if it does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cover {
    pub yes: u32,
    pub no: u32,
}

/// An access to memory that other invocations can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Touch {
    pub space: Space,
    pub size: u8,
    pub reads: bool,
    pub writes: bool,
    pub atomic: Option<Ordering>,
    pub model: Model,
    /// Nothing that a shader does can order it with another invocation's access.
    pub is_private: bool,
    /// The scope to which it makes its write available, and from which it makes writes visible to
    /// its read.
    pub coherence: Scope,
    /// It may assume that no other descriptor reaches its memory.
    pub is_restrict: bool,
    /// The address is that of a texel, whose bounds have been checked.
    pub is_texel: bool,
    pub first_write: FirstWrite,
    /// Its position in [`Plan::racers`], or [`Touch::HARMLESS`].
    pub racer: u32,
}

impl Touch {
    /// No other access can race with it, or races are not looked for.
    pub const HARMLESS: u32 = u32::MAX;

    #[inline(always)]
    pub fn storage(self) -> Storage {
        match self.space {
            Space::Shared => Storage::Shared,
            _ if self.is_texel => Storage::Images,
            _ => Storage::Buffers,
        }
    }

    /// The track on which it must be ordered before a later access.
    #[inline(always)]
    pub fn track(self) -> Track {
        let is_eased = self.model == Model::Glsl && !self.writes && self.space != Space::Shared;
        if is_eased {
            Track::Reads
        } else {
            Track::of(self.storage())
        }
    }

    /// Whether the checker must know how it is ordered with other accesses.
    pub fn is_judged(self) -> bool {
        self.racer != Self::HARMLESS || self.first_write != FirstWrite::Unconcerned
    }
}

/// An atomic's part in giving memory its first value. Atomics do not race, yet an update may come
/// before that value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FirstWrite {
    Unconcerned,
    /// What it leaves in memory does not depend on what it finds there.
    Gives,
    /// It loads or updates the value.
    Needs,
}

/// An atomic access, as a link between a release and an acquire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handover {
    pub space: Space,
    pub storage: Storage,
    pub reads: bool,
    /// Whether it can write. A compare-exchange that fails does not.
    pub writes: bool,
    pub ordering: Ordering,
    /// The semantics in an invocation that does not write.
    pub unwritten_semantics: u16,
}

/// A word that accompanies a value and says where it became undefined. Of two, the larger is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin(pub u32);

impl Origin {
    pub const DEFINED: Self = Self(0);
    /// Nothing was ever written. The instruction that reads it becomes the origin.
    pub const UNWRITTEN: Self = Self(1);

    pub fn at(site: SiteId) -> Self {
        Self(site.0 + 2)
    }

    pub fn site(self) -> Option<SiteId> {
        self.0.checked_sub(2).map(SiteId)
    }
}

/// An access that may race.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Racer {
    pub site: SiteId,
    pub touch: Touch,
    /// The key of its buffer's descriptor, if that is a constant.
    pub descriptor: Option<u32>,
}

/// What the checker knows of a shader's accesses before it runs.
#[derive(Debug, Default)]
pub struct Plan {
    pub racers: Vec<Racer>,
    /// The checker keeps one record for each `1 << shared_grain` bytes of shared memory. No store
    /// is smaller.
    pub shared_grain: u32,
    /// The same for buffers and images.
    pub device_grain: u32,
    /// The keys of the buffers that are written, or `None` if any memory may be.
    pub written: Option<Vec<u32>>,
    /// The keys of the buffers whose writes must not be read through another descriptor, as far as
    /// they are constant.
    pub unaliased: Vec<u32>,
    /// The written buffers that a dispatch may prove free of races. There are none unless every
    /// racer on the device goes through a descriptor of `reached`.
    pub claims: Vec<Claim>,
    /// The keys of the buffers that racers go to. It is complete if there are claims.
    pub reached: Vec<u32>,
    pub orders: Orders,
}

impl Probe {
    /// Whether it only concerns the invocations for which its first operand holds.
    pub fn is_conditional(self) -> bool {
        match self {
            Self::Blame(blame) => !blame.is_mark(),
            Self::Progress(progress) => !matches!(progress, Progress::Lap(_)),
            _ => matches!(
                self,
                Self::Rule(_) | Self::Use(_) | Self::Access(_) | Self::Structure
            ),
        }
    }

    /// Whether the probe may have these types of operands and this type of result.
    pub(crate) fn fits(self, operands: &[Ty], result: Ty) -> bool {
        let words = match (self, operands) {
            (Self::Blame(blame), _) => return blame.fits(operands, result),
            (Self::Progress(progress), _) => return progress.fits(operands, result),
            (Self::Cover(_), _) => return operands == [Ty::Bool] && result == Ty::Void,
            (Self::Read, [value]) | (Self::Result, [value, _]) => return *value == result,
            (Self::Read | Self::Result, _) => return false,
            (_, [Ty::Bool, rest @ ..]) if self.is_conditional() => rest,
            _ if self.is_conditional() => return false,
            _ => operands,
        };
        let has_arity = match self {
            Self::Barrier(_) => words.is_empty(),
            Self::Use(_) | Self::Limit { .. } => words.len() == 1,
            Self::Clear(_) | Self::Structure => words.len() == 2,
            Self::Begin | Self::Handover(_) => words.len() == 3,
            Self::Access(_) => words.len() == 4,
            Self::Texel(call, _) => call.takes(words.len()),
            Self::Rule(_) | Self::Print | Self::Observe(_) | Self::Read | Self::Result => true,
            Self::Blame(_) | Self::Progress(_) | Self::Cover(_) => false,
        };
        let has_result = match self {
            Self::Limit { .. } => result == Ty::Word,
            Self::Access(_) | Self::Texel(..) => matches!(result, Ty::Void | Ty::Word),
            _ => result == Ty::Void,
        };
        has_arity && has_result && words.iter().all(|&ty| ty == Ty::Word)
    }

    pub fn effects(self) -> Effects {
        let only_yields = match self {
            Self::Observe(hook) => return hook.effects(),
            Self::Blame(blame) => blame.only_yields(),
            Self::Access(touch) => {
                touch.space == Space::Shared
                    && !touch.writes
                    && touch.atomic.is_none()
                    && touch.racer == Touch::HARMLESS
            }
            _ => matches!(self, Self::Limit { .. } | Self::Read | Self::Result),
        };
        Effects {
            essential: !only_yields,
            ..Effects::default()
        }
    }
}
