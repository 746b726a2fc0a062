//! Vulkan's memory model as the checker needs it: what a fence or an atomic means for each kind of
//! access.
//!
//! The model's happens-before relation is separate for each storage class, since a fence orders
//! only the classes that it names. The checker follows each relation on a [`Track`] of its own.
//!
//! Modules that declare the older `GLSL450` model have no formal rules. They get the same ones,
//! eased so as to accept what GLSL, HLSL and WGSL promise. [`Model::Glsl`] lists the differences.

use rspirv::spirv::MemorySemantics;

use super::{Barrier, Ordering, Scope};

/// The memory model that a module declares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Model {
    /// - No access is private, and every access is coherent within its workgroup.
    /// - A control barrier acquires all that its invocations have released, and passes it on.
    /// - A control barrier orders the reads of buffers and images before it, whatever it names.
    /// - A fence pairs with an atomic of any storage class.
    /// - Unless the shader spells out an atomic's semantics, reading an atomic acquires buffers and
    ///   images.
    /// - Two descriptors may reach the same memory, unless one is `Restrict`.
    #[default]
    Glsl,
    Vulkan,
}

/// A storage class, as memory semantics name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    Shared,
    Buffers,
    /// Also texel buffers.
    Images,
}

impl Storage {
    pub const ALL: [Self; 3] = [Self::Shared, Self::Buffers, Self::Images];
}

/// The accesses that one happens-before relation orders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Track {
    Shared,
    Buffers,
    Images,
    /// Reads of buffers and images under [`Model::Glsl`].
    Reads,
}

impl Track {
    pub const ALL: [Self; 4] = [Self::Shared, Self::Buffers, Self::Images, Self::Reads];

    /// The track that orders all accesses to a storage class.
    #[inline]
    pub fn of(storage: Storage) -> Self {
        match storage {
            Storage::Shared => Self::Shared,
            Storage::Buffers => Self::Buffers,
            Storage::Images => Self::Images,
        }
    }

    /// The widest scope that can matter.
    #[inline]
    pub fn reach(self) -> Scope {
        if self == Self::Shared {
            Scope::Workgroup
        } else {
            Scope::Device
        }
    }
}

/// What a barrier's or an atomic's semantics do on one track. What they do not do has
/// [`Scope::Invocation`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fence {
    pub release: Scope,
    pub acquire: Scope,
    pub makes_available: Scope,
    pub makes_visible: Scope,
}

impl Fence {
    pub const NONE: Self = Self {
        release: Scope::Invocation,
        acquire: Scope::Invocation,
        makes_available: Scope::Invocation,
        makes_visible: Scope::Invocation,
    };

    /// The scope within which it both releases and acquires.
    #[inline]
    pub fn orders(self) -> Scope {
        self.release.min(self.acquire)
    }

    /// The scope within which it also makes writes available and visible.
    #[inline]
    pub fn flushes(self) -> Scope {
        self.makes_available.min(self.makes_visible)
    }
}

impl Ordering {
    pub const fn relaxed(scope: Scope) -> Self {
        Self {
            scope,
            semantics: 0,
        }
    }

    #[inline]
    pub fn acquires(self) -> bool {
        self.has(
            MemorySemantics::ACQUIRE
                | MemorySemantics::ACQUIRE_RELEASE
                | MemorySemantics::SEQUENTIALLY_CONSISTENT,
        )
    }

    #[inline]
    pub fn releases(self) -> bool {
        self.has(
            MemorySemantics::RELEASE
                | MemorySemantics::ACQUIRE_RELEASE
                | MemorySemantics::SEQUENTIALLY_CONSISTENT,
        )
    }

    #[inline]
    pub fn names(self, storage: Storage) -> bool {
        self.has(match storage {
            Storage::Shared => MemorySemantics::WORKGROUP_MEMORY,
            Storage::Buffers => MemorySemantics::UNIFORM_MEMORY,
            Storage::Images => MemorySemantics::IMAGE_MEMORY,
        })
    }

    #[inline]
    pub fn on(self, track: Track) -> Fence {
        let is_named = match track {
            Track::Shared => self.names(Storage::Shared),
            Track::Buffers => self.names(Storage::Buffers),
            Track::Images => self.names(Storage::Images),
            Track::Reads => self.names(Storage::Buffers) || self.names(Storage::Images),
        };
        let scope = |applies: bool| {
            if is_named && applies {
                self.scope.min(track.reach())
            } else {
                Scope::Invocation
            }
        };
        Fence {
            release: scope(self.releases()),
            acquire: scope(self.acquires()),
            makes_available: scope(self.releases() && self.has(MemorySemantics::MAKE_AVAILABLE)),
            makes_visible: scope(self.acquires() && self.has(MemorySemantics::MAKE_VISIBLE)),
        }
    }

    #[inline]
    fn has(self, any_of: MemorySemantics) -> bool {
        u32::from(self.semantics) & any_of.bits() != 0
    }
}

impl Barrier {
    /// Who waits for whom. No barrier holds up more than a workgroup.
    #[inline]
    pub fn meeting(self) -> Scope {
        self.execution.min(Scope::Workgroup)
    }

    #[inline]
    pub fn on(self, track: Track, model: Model) -> Fence {
        let mut fence = self.ordering.on(track);
        if track == Track::Reads {
            fence.release = fence.release.max(self.meeting());
        }
        if model == Model::Glsl {
            fence.acquire = fence.acquire.max(self.meeting());
        }
        fence
    }
}

/// A set of the scopes that are wider than an invocation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scopes(u8);

impl Scopes {
    pub const ALL: Self = Self(u8::MAX);

    pub fn insert(&mut self, scope: Scope) {
        self.0 |= 1 << scope as u8;
    }

    /// The members that are no wider than `widest`, from the narrowest.
    #[inline]
    pub fn up_to(self, widest: Scope) -> impl Iterator<Item = Scope> + Clone {
        let scopes = [Scope::Subgroup, Scope::Workgroup, Scope::Device].into_iter();
        scopes.filter(move |&scope| scope <= widest && self.0 >> scope as u8 & 1 != 0)
    }
}

/// How much of the memory model it takes to follow one track of a shader.
#[derive(Clone, Copy, Debug, Default)]
pub struct TrackPlan {
    /// The scopes at which the shader's fences and atomics can meet.
    pub scopes: Scopes,
    /// Whether a release can reach another invocation through an atomic.
    pub uses_atomics: bool,
    /// Whether a memory barrier can order anything that the control barriers do not order by
    /// themselves.
    pub uses_fences: bool,
    /// The widest scope in which some invocations' accesses may get ordered while their neighbours'
    /// do not.
    pub uneven_within: Scope,
    /// Whether some access relies on `MakeAvailable` or `MakeVisible` semantics even within its
    /// workgroup.
    pub needs_flushes: bool,
    /// Whether such semantics occur, and could matter to some access.
    pub logs_flushes: bool,
}

/// How much of the memory model it takes to follow a shader.
#[derive(Clone, Debug, Default)]
pub struct Orders {
    pub model: Model,
    /// Whether reading an atomic acquires buffers and images, whatever its semantics.
    pub acquires_implicitly: bool,
    /// By [`Track`]. Absent for one that has no access to judge.
    pub tracks: [Option<TrackPlan>; Track::ALL.len()],
}

impl Orders {
    #[inline]
    pub fn tracks(&self) -> impl Iterator<Item = (Track, TrackPlan)> {
        Track::ALL
            .into_iter()
            .filter_map(|track| Some((track, self.tracks[track as usize]?)))
    }

    #[inline]
    pub fn track(&self, track: Track) -> TrackPlan {
        self.tracks[track as usize].unwrap_or_default()
    }

    #[inline]
    pub fn uses_atomics(&self) -> bool {
        self.tracks().any(|(_, plan)| plan.uses_atomics)
    }
}
