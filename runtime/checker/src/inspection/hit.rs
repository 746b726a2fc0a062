//! Hits: defects as a worker notes them, before they are put into words.

use hornito_base::options::Kind;
use hornito_ir::{Rule, Sink, SiteId, Touch};
use hornito_memory::DescriptorFault;
use smallvec::SmallVec;

use super::non_finite::NonFinite;
use super::race::Race;
use super::waiting::Waiting;
use crate::scene::Who;

/// Hits with equal keys are counted together.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct HitKey {
    pub kind: Kind,
    /// Where the defect showed.
    pub site: SiteId,
    /// The other access of a race, the origin of an undefined value, or the store of a NaN.
    pub other_site: Option<SiteId>,
    /// Whether racing writes store one value.
    pub same_value: bool,
}

impl HitKey {
    /// The site of a defect that lies in no one instruction.
    pub const WHOLE_DISPATCH: SiteId = SiteId(u32::MAX);

    pub fn new(kind: Kind, site: SiteId) -> Self {
        Self {
            kind,
            site,
            other_site: None,
            same_value: false,
        }
    }

    pub fn with_other(self, other_site: Option<SiteId>) -> Self {
        Self { other_site, ..self }
    }

    /// Findings are listed in the order of their instructions, and a timeout last.
    pub fn rank(self) -> impl Ord {
        let other_site = self.other_site.map(|site| site.0);
        (
            self.kind == Kind::Timeout,
            self.site.0,
            other_site,
            self.kind,
            self.same_value,
        )
    }
}

/// The first time that a defect showed at a site or pair of sites, and how often it has.
pub(crate) struct Hit {
    pub defect: Defect,
    pub who: Option<Who>,
    pub count: u64,
}

#[derive(Clone)]
pub(crate) enum Defect {
    /// A broken rule, with its operands.
    Rule(Rule, SmallVec<[u32; 4]>),
    /// An access outside a descriptor's range of `size` bytes.
    Buffer {
        touch: Touch,
        offset: u32,
        size: u32,
    },
    /// A device address outside every buffer.
    Address {
        touch: Touch,
        /// The number of the allocation that it names.
        slot: u32,
        offset: u32,
        /// That of the allocation, if there is one.
        size: Option<u32>,
    },
    Texel(StrayTexel),
    Descriptor {
        key: u32,
        fault: DescriptorFault,
    },
    /// The dispatch writes the bytes of a descriptor that it uses.
    DescriptorRace {
        key: u32,
    },
    Race(Race),
    /// An atomic access that may come before the atomic store by `writer`, which first defines the
    /// memory.
    EarlyAtomic {
        touch: Touch,
        offset: u32,
        writer: Who,
    },
    /// Says what goes unchecked in the whole dispatch, and why.
    Unchecked(String),
    /// Says what is wrong with a ray query's acceleration structure.
    Structure(String),
    /// A use of an undefined value.
    Use(Sink),
    /// A barrier that only `arrived` invocations reach together.
    Divergence {
        arrived: u32,
        absent: Who,
    },
    NonFinite(NonFinite),
    Waiting(Waiting),
    Timeout,
}

/// An access outside an image's level of `extent` texels.
#[derive(Clone, Copy)]
pub(crate) struct StrayTexel {
    pub writes: bool,
    pub coordinates: [u32; 3],
    pub extent: [u32; 3],
    pub level: u32,
    pub sample: u32,
}
