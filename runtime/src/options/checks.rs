//! The kinds of defect, and the set of them that a shader looks for.

/// A kind of defect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    /// An access outside an array, a buffer or an image.
    OutOfBounds,
    /// A device address that breaks its declared alignment.
    Misaligned,
    /// A descriptor that cannot be used.
    Descriptor,
    /// Conflicting accesses by two invocations that nothing orders.
    DataRace,
    /// A value that matters comes from memory that was never written.
    Uninitialized,
    /// A barrier that only part of a workgroup reaches.
    BarrierDivergence,
    /// A value that matters comes from an operation that SPIR-V leaves undefined.
    UndefinedOperation,
    /// Conflicting accesses by two commands that nothing orders.
    MissingBarrier,
    /// A dispatch that outlasts its time limit.
    Timeout,
}

impl Kind {
    const NAMES: [(Self, &str); 9] = [
        (Self::OutOfBounds, "out-of-bounds"),
        (Self::Misaligned, "misaligned"),
        (Self::Descriptor, "descriptor"),
        (Self::DataRace, "data-race"),
        (Self::Uninitialized, "uninitialized"),
        (Self::BarrierDivergence, "barrier-divergence"),
        (Self::UndefinedOperation, "undefined-operation"),
        (Self::MissingBarrier, "missing-barrier"),
        (Self::Timeout, "timeout"),
    ];

    /// The name in settings and reports.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|it| it.1 == name).map(|it| it.0)
    }
}

/// The kinds of defect to look for. A timeout is found without looking, so it is never among them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checks {
    kinds: u8,
    assumes_written: bool,
}

impl Checks {
    /// Reads `all`, or a comma-separated list of names.
    pub fn parse(text: &str) -> Option<Self> {
        let bit = |name: &str| if name == "all" { Some(u8::MAX) } else { Kind::named(name).map(Self::bit) };
        let kinds = text.split(',').try_fold(0, |kinds, name| Some(kinds | bit(name.trim())?))?;
        Some(Self { kinds, assumes_written: false })
    }

    /// Whether `kind` is looked for.
    pub fn has(self, kind: Kind) -> bool {
        self.kinds & Self::bit(kind) != 0
    }

    /// Whether anything is looked for.
    pub fn any(self) -> bool {
        self.kinds != 0
    }

    /// The same checks, made quicker if `assumes_written`: for dispatches whose buffers are all defined.
    pub fn assuming_written(self, assumes_written: bool) -> Self {
        Self { assumes_written, ..self }
    }

    /// Whether a value from a buffer may be undefined.
    pub(crate) fn follows_buffers(self) -> bool {
        self.has(Kind::Uninitialized) && !self.assumes_written
    }

    pub(crate) fn follows_values(self) -> bool {
        self.has(Kind::Uninitialized) || self.has(Kind::UndefinedOperation)
    }

    fn bit(kind: Kind) -> u8 {
        1u8.checked_shl(kind as u32).unwrap_or(0)
    }
}
