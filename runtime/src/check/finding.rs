//! Findings as data.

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

    pub(super) fn named(name: &str) -> Option<Self> {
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

/// One defect, as one command showed it.
#[derive(Clone, Debug)]
pub struct Finding {
    pub(super) kind: Kind,
    pub(super) message: String,
    /// Where it showed, and then the other party or the origin.
    pub(super) sites: Vec<Site>,
    pub(super) memory: Memory,
    /// The racing writes store one value.
    pub(super) same_value: bool,
    pub(super) count: u64,
    /// The fingerprint of the shader's module.
    pub(super) module: Option<String>,
    pub(super) pipeline: Option<String>,
    /// The number of the dispatch in its process.
    pub(super) dispatch: Option<u64>,
}

/// What is known of the memory that a finding is about.
#[derive(Clone, Debug, Default)]
pub(super) struct Memory {
    pub variable: Option<String>,
    /// The set and the binding.
    pub binding: Option<[u32; 2]>,
    /// The offset and the size in bytes.
    pub bytes: Option<[u32; 2]>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Site {
    /// The file and the line.
    pub location: Option<(String, u32)>,
    pub text: Option<String>,
    /// A SPIR-V instruction, or a command.
    pub instruction: String,
    /// The instruction's number in its module.
    pub number: Option<u32>,
    /// The calls that lead here, from the innermost.
    pub callers: Vec<String>,
    /// The ids of the workgroup and of the local invocation.
    pub actor: Option<[[u32; 3]; 2]>,
    /// What happened here, as a phrase that "by invocation" can follow.
    pub action: String,
}

impl Finding {
    pub(super) fn new(kind: Kind, message: String, sites: Vec<Site>) -> Self {
        let (memory, module, pipeline, dispatch) = Default::default();
        Self { kind, message, sites, memory, same_value: false, count: 1, module, pipeline, dispatch }
    }

    /// An indirect dispatch that asks for more workgroups than `limit`.
    pub fn indirect_dispatch(count: [u32; 3], limit: [u32; 3]) -> Self {
        let message = format!("an indirect dispatch of {count:?} workgroups exceeds the limit of {limit:?}");
        let site = Site { instruction: "vkCmdDispatchIndirect".into(), action: "skipped".into(), ..Site::default() };
        Self::new(Kind::UndefinedOperation, message, vec![site])
    }

    /// The kind of defect, and what is wrong in one line.
    pub(crate) fn headline(&self) -> String {
        format!("{}: {}", self.kind.name(), self.message)
    }

    /// Says which dispatch showed the defect.
    pub fn in_dispatch(self, pipeline: Option<&str>, dispatch: u64) -> Self {
        Self { pipeline: pipeline.map(Into::into), dispatch: Some(dispatch), ..self }
    }
}
