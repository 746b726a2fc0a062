//! The memory that a worker's batches can reach during one dispatch.

use hornito_base::{BindingKind, Error, Result, limits};
use hornito_ir::{Space, Variable, descriptor_of};
use hornito_memory::{ByteView, Descriptor, MemoryRange, RawBytes, TAIL_PADDING};
use memmap2::{MmapMut, MmapRaw};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Program, RegionName};
use crate::job::Job;
use crate::launch::Launch;
use crate::mask::GRANULE;
use crate::probe::Layout;
use crate::watcher::ProbeHandler;

/// What a worker keeps between dispatches, to save allocating it again.
#[derive(Debug, Default)]
pub(crate) struct WorkerStorage {
    /// Push constants, then shared memory, then local memory.
    pages: Option<MmapRaw>,
    /// The regions of [`Program::regions`].
    fixed: Vec<RawBytes>,
    /// The regions that other keys have named so far.
    found: FxHashMap<RegionName, RawBytes>,
    /// Keeps the regions' allocations alive, whatever the host frees meanwhile.
    held: Vec<MemoryRange>,
    /// The images and samplers that have been asked for, by key.
    images: FxHashMap<u32, Descriptor>,
    /// The addresses that [`Environment::reach_structure`] has been given.
    structures: FxHashSet<u64>,
}

// SAFETY: the regions' pointers are only used during a dispatch, on the thread that resolved them.
unsafe impl Send for WorkerStorage {}

/// All that kernels reach apart from registers. The regions that it gives stay valid, with their
/// padding, for as long as it lives.
pub(crate) struct Environment<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch<'a>,
    pub handler: Option<Box<dyn ProbeHandler + 'a>>,
    storage: &'a mut WorkerStorage,
    push_constants: RawBytes,
    shared: *mut u8,
    local: *mut u8,
    /// The region that was last looked up, which the next access often wants too.
    last: Option<FoundRegion>,
}

#[derive(Clone, Copy)]
struct FoundRegion {
    name: RegionName,
    region: RawBytes,
}

impl<'a> Environment<'a> {
    pub fn new(
        program: &'a Program,
        job: &'a Job<'a>,
        storage: &'a mut WorkerStorage,
    ) -> Result<Self> {
        let shape = &program.shape;
        let launch = &job.launch;
        let shared_offset = limits::PUSH_CONSTANTS as usize;
        let shared_end = shared_offset + shape.shared_size * shape.workgroups;
        // Machine code also reads for the idle lanes after the last workgroup.
        let seats = shape.lanes.div_ceil(shape.stride);
        let local_offset = (shared_offset + shape.shared_size * seats).next_multiple_of(64);
        // A byte at the very end of a local variable is spread to the far end of its row.
        let size = local_offset + shape.local_size * shape.lanes + 4 * GRANULE + TAIL_PADDING;
        let pages = match storage.pages.take() {
            Some(pages) if pages.len() >= size => pages,
            smaller => {
                let mut pages = MmapMut::map_anon(size.next_power_of_two())
                    .map_err(|_| Error::OutOfMemory(size as u64))?;
                // A shader that reads shared memory too early finds what the workgroup before has
                // left, whichever program has run that.
                if let Some(old) = smaller.filter(|_| job.stretch.is_some()) {
                    // SAFETY: the old pages are mapped, and only this worker reaches them.
                    let left = unsafe { std::slice::from_raw_parts(old.as_ptr(), old.len()) };
                    pages[..left.len()].copy_from_slice(left);
                }
                pages.into()
            }
        };
        let start = storage.pages.insert(pages).as_mut_ptr();
        let pushed = launch.push_constants.len().min(shared_offset);
        // SAFETY: the pages start with room for the largest push constants.
        unsafe { start.copy_from_nonoverlapping(launch.push_constants.as_ptr(), pushed) };
        let push_constants = RawBytes::padded(start, pushed as u32);
        let shared = start.wrapping_add(shared_offset);
        let local = start.wrapping_add(local_offset);
        let all_shared = RawBytes::padded(shared, (shared_end - shared_offset) as u32);
        // SAFETY: the pages hold shared memory and then at least the padding. They are borrowed
        // with `storage` for `'a`, and the environment never replaces them.
        let shared_view: ByteView<'a> = unsafe { ByteView::new(all_shared) };
        let layout = Layout {
            axis: shape.axis(),
            workgroups: shape.workgroups,
            stride: shape.stride,
            lanes: shape.lanes,
            shared: shared_view,
            shared_size: shape.shared_size,
            may_split: program.may_split(),
            isa: program.isa,
        };
        let handler = job
            .watcher
            .and_then(|watcher| watcher.handler(launch, &program.context, layout));
        let mut environment = Self {
            program,
            launch,
            handler,
            storage,
            push_constants,
            shared,
            local,
            last: None,
        };
        for &RegionName { space, key } in &program.regions {
            let region = environment.resolve(space, key);
            environment.storage.fixed.push(region);
        }
        Ok(environment)
    }

    /// Fills shared and local memory, before a batch starts.
    pub fn scramble(&mut self, random: &mut fastrand::Rng) {
        let shape = &self.program.shape;
        for (start, size) in [
            (self.shared, shape.shared_size * shape.workgroups),
            (self.local, shape.local_size * shape.lanes),
        ] {
            // SAFETY: `new` has made room for both, and no other thread reaches this worker's
            // pages.
            random.fill(unsafe { std::slice::from_raw_parts_mut(start, size) });
        }
    }

    #[inline(always)]
    pub fn fixed_region(&self, position: usize) -> RawBytes {
        self.storage.fixed[position]
    }

    /// The region that `key` names, which is empty if it names none.
    #[inline(always)]
    pub fn region(&mut self, space: Space, key: u32) -> RawBytes {
        match self.last {
            Some(last) if last.name == (RegionName { space, key }) => last.region,
            _ => self.find(space, key),
        }
    }

    fn names_image(&self, key: u32) -> bool {
        let binding = descriptor_of(key).and_then(|(binding, _)| self.launch.bindings.get(binding));
        binding.is_some_and(|binding| {
            !matches!(
                binding.kind,
                BindingKind::UniformBuffer | BindingKind::StorageBuffer
            )
        })
    }

    /// The image or sampler that a key names. Asking the app's descriptor set each time would make
    /// workers contend.
    #[inline]
    pub fn image_descriptor(&mut self, key: u32) -> &Descriptor {
        if !self.storage.images.contains_key(&key) {
            match self.launch.descriptor(key) {
                Descriptor::Null => return &Descriptor::Null,
                found => self.storage.images.insert(key, found),
            };
        }
        &self.storage.images[&key]
    }

    /// Shows the watchers of the address space all that a ray query could reach from `address`. A
    /// capture then holds the whole scene, and not only what its rays came near.
    pub fn reach_structure(&mut self, address: u64) {
        let structures = &mut self.storage.structures;
        if !structures.contains(&address)
            && hornito_rays::reach(self.launch.address_space, address).len() > 1
        {
            structures.insert(address);
        }
    }

    #[inline(never)]
    fn find(&mut self, space: Space, key: u32) -> RawBytes {
        let name = RegionName { space, key };
        let region = match self.storage.found.get(&name) {
            Some(&region) => region,
            None => {
                let region = self.resolve(space, key);
                // Keys that name nothing are countless, and are not worth remembering.
                if region.size > 0 {
                    self.storage.found.insert(name, region);
                }
                region
            }
        };
        self.last = Some(FoundRegion { name, region });
        region
    }

    fn resolve(&mut self, space: Space, key: u32) -> RawBytes {
        let program = self.program;
        let context = &self.program.context;
        let variable = |variables: &[Variable], start: *mut u8, scale: usize| {
            let region = |variable: &Variable| {
                let start = start.wrapping_add(variable.offset as usize * scale);
                RawBytes::padded(start, variable.size)
            };
            variables.get(key as usize).map_or(RawBytes::EMPTY, region)
        };
        let range = match space {
            Space::PushConstant => return self.push_constants,
            Space::Shared => return variable(&context.shared, self.shared, 1),
            Space::Local => return variable(&context.locals, self.local, GRANULE),
            // Nothing stores to a table.
            Space::Table => {
                return variable(&context.locals, program.tables.as_ptr().cast_mut(), 1);
            }
            Space::Address => self.launch.address_space.resolve(key),
            Space::Storage | Space::Uniform if self.names_image(key) => {
                return self
                    .image_descriptor(key)
                    .view()
                    .map_or(RawBytes::EMPTY, |view| view.region(space));
            }
            Space::Storage | Space::Uniform => match self.launch.descriptor(key) {
                Descriptor::Buffer(range) => Some(range),
                _ => None,
            },
        };
        let region = range.as_ref().map_or(RawBytes::EMPTY, MemoryRange::raw);
        self.storage.held.extend(range.filter(|_| region.size > 0));
        region
    }
}

impl Drop for Environment<'_> {
    fn drop(&mut self) {
        self.storage.fixed.clear();
        self.storage.found.clear();
        self.storage.held.clear();
        self.storage.images.clear();
        self.storage.structures.clear();
    }
}
