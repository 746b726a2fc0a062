//! The kinds of defect, and the set of them that a shader looks for.

/// Defines [`Kind`], and everything that lists the kinds.
macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident = $name:literal,)*) => {
        /// A kind of defect.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Kind {
            $($(#[$doc])* $kind,)*
            /// A dispatch that outlasts its time limit.
            Timeout,
            /// Something that a check was asked for and could not cover, because it lies past one of the checker's limits.
            Unchecked,
        }

        const NAMES: &[(Kind, &str)] = &[$((Kind::$kind, $name),)* (Kind::Timeout, "timeout"), (Kind::Unchecked, "unchecked")];

        impl Checks {
            /// What [`Self::parse`] takes, as a phrase.
            pub(crate) const VALUES: &str = concat!("all, none, or a comma-separated list of ", $($name, ", ",)* "and timeout");
        }
    };
}

kinds! {
    /// An access outside an array, a buffer or an image.
    OutOfBounds = "out-of-bounds",
    /// A device address that breaks its declared alignment.
    Misaligned = "misaligned",
    /// A descriptor that cannot be used.
    Descriptor = "descriptor",
    /// Conflicting accesses by two invocations that nothing orders.
    DataRace = "data-race",
    /// A value that matters comes from memory that was never written.
    Uninitialized = "uninitialized",
    /// A barrier that only part of a workgroup reaches.
    BarrierDivergence = "barrier-divergence",
    /// A value that matters comes from an operation that SPIR-V leaves undefined.
    UndefinedOperation = "undefined-operation",
    /// Conflicting accesses by two commands that nothing orders.
    MissingBarrier = "missing-barrier",
}

impl Kind {
    /// The name in settings and reports.
    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|it| it.1 == name).map(|it| it.0)
    }
}

/// The kinds of defect to look for. A timeout is found without looking, so it is never among them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checks {
    kinds: u32,
    assumes_written: bool,
}

impl Checks {
    /// The bits of every kind before the timeout.
    const ALL: u32 = (1 << Kind::Timeout as u32) - 1;

    /// Reads `all`, `none`, or a comma-separated list of names.
    pub fn parse(text: &str) -> Option<Self> {
        let bit = |name: &str| match name {
            "all" => Some(Self::ALL),
            "none" => Some(0),
            _ => Kind::named(name).map(Self::bit),
        };
        let kinds = text.split(',').try_fold(0, |kinds, name| Some(kinds | bit(name.trim())?))?;
        Some(Self { kinds, assumes_written: false })
    }

    /// Whether `kind` is looked for. Whoever asks for any check is told of what goes unchecked.
    pub fn has(self, kind: Kind) -> bool {
        self.kinds & Self::bit(kind) != 0 || (kind == Kind::Unchecked && self.any())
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

    fn bit(kind: Kind) -> u32 {
        1 << kind as u32 & Self::ALL
    }
}
