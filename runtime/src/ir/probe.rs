//! Probes: the instructions with which the checker watches a shader, and with which a shader prints.

use super::{Barrier, Effects, Hook, ImageCall, Ordering, Rule, SiteId, Space, Ty};

/// What happens to a value at a place where it must be defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sink {
    Branch,
    Address,
    Buffer,
    Image,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Probe {
    /// `(x, y, z)`. A batch starts, with this first workgroup.
    Begin,
    /// `(fails, operand...)`.
    Rule(Rule),
    /// `(fails, origin)`. See [`Origin`].
    Use(Sink),
    /// `(matters, key, offset, word, origin)`, ahead of an access; the last two are of the value to store. May yield
    /// the origin of what the memory holds. An access of no bytes only uses its descriptor.
    Access(Touch),
    /// `(key)`, in the prologue. Yields the offset from which such an access to that buffer matters.
    Limit { size: u8, may_race: bool },
    /// `(key, offset)`. So many bytes of shared memory are zeroed.
    Clear(u32),
    /// Has the operands of the image instruction that it precedes.
    Texel(ImageCall, Touch),
    /// Follows a barrier.
    Barrier(Barrier),
    /// Has a word for each component of the arguments of a `DebugPrintf`, and two for a 64-bit one.
    Print,
    /// `(value)`. Yields a value that was read from a local variable. `check_values` takes it out.
    Read,
    /// `(value, is_undefined)`. Yields the result of an operation. `check_values` takes it out.
    Result,
    /// For an observer, and not for the checker.
    Observe(Hook),
}

/// An access to memory that other invocations can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Touch {
    pub space: Space,
    pub size: u8,
    pub reads: bool,
    pub writes: bool,
    pub atomic: Option<Ordering>,
    /// It sees what others have released without an acquire, as `coherent` memory does in GLSL's memory model.
    pub is_coherent: bool,
    /// The address is that of a texel, whose bounds have been checked.
    pub is_texel: bool,
    /// Its position in [`Plan::racers`], or [`Touch::HARMLESS`].
    pub racer: u16,
}

impl Touch {
    /// No other access can race with it, or races are not looked for.
    pub const HARMLESS: u16 = u16::MAX;
}

/// A word that accompanies a value and says where it became undefined. Of two, the larger is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Origin(pub u32);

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

/// What the checker knows of a shader's accesses before it runs.
#[derive(Debug, Default)]
pub(crate) struct Plan {
    /// The sites of the accesses that may race.
    pub racers: Vec<SiteId>,
    /// The logarithm of the bytes that share a shadow cell. No store is smaller.
    pub shared_grain: u32,
    pub device_grain: u32,
    /// The keys of the buffers that are written, or `None` if any memory may be.
    pub written: Option<Vec<u32>>,
    /// Whether an atomic may release anything.
    pub releases: bool,
}

impl Plan {
    pub const MOST_RACERS: usize = 1 << 12;
}

impl Probe {
    /// Whether it only concerns the invocations for which its first operand holds.
    pub fn is_conditional(self) -> bool {
        matches!(self, Self::Rule(_) | Self::Use(_) | Self::Access(_))
    }

    pub fn fits(self, operands: &[Ty], result: Ty) -> bool {
        let words = match (self, operands) {
            (Self::Read | Self::Result, [value, ..]) => return *value == result,
            (_, [Ty::Bool, rest @ ..]) if self.is_conditional() => rest,
            _ if self.is_conditional() => return false,
            _ => operands,
        };
        words.iter().all(|&ty| ty == Ty::Word) && matches!(result, Ty::Void | Ty::Word)
    }

    pub fn effects(self) -> Effects {
        let only_yields = match self {
            Self::Observe(hook) => return hook.effects(),
            Self::Access(touch) => {
                touch.space == Space::Shared
                    && !touch.writes
                    && touch.atomic.is_none()
                    && touch.racer == Touch::HARMLESS
            }
            _ => matches!(self, Self::Limit { .. } | Self::Read | Self::Result),
        };
        Effects { essential: !only_yields, ..Effects::default() }
    }
}

impl Ordering {
    pub fn acquires(self) -> bool {
        self.semantics & 0b1_1010 != 0
    }

    pub fn releases(self) -> bool {
        self.semantics & 0b1_1100 != 0
    }

    /// Whether it orders buffers or images.
    pub fn covers_device_memory(self) -> bool {
        self.semantics & 0x840 != 0
    }
}
