//! The memory that a worker's batches can reach during one dispatch.

use hornito_base::{BindingKind, Error, Result, limits};
use hornito_ir::{Space, Variable, descriptor_of};
use hornito_memory::{Descriptor, MemoryRange, RawBytes, TAIL_PADDING};
use memmap2::{MmapMut, MmapRaw};
use rustc_hash::FxHashMap;

use super::mask::GRANULE;
use super::program::Program;
use crate::probe::Layout;
use crate::{Job, Launch, ProbeHandler};

/// What a worker keeps between dispatches, to save allocating it again.
#[derive(Debug, Default)]
pub(super) struct Storage {
    /// Push constants, then shared memory, then local memory.
    pages: Option<MmapRaw>,
    fixed: Vec<RawBytes>,
    found: FxHashMap<(Space, u32), RawBytes>,
    /// Keeps the regions' allocations alive, whatever the host frees meanwhile.
    held: Vec<MemoryRange>,
    /// The images and samplers that have been asked for, by key.
    images: FxHashMap<u32, Descriptor>,
}

// SAFETY: the regions' pointers are only used during a dispatch, on the thread that resolved them.
unsafe impl Send for Storage {}

pub(super) struct Environment<'a> {
    pub program: &'a Program,
    launch: &'a Launch<'a>,
    pub handler: Option<Box<dyn ProbeHandler + 'a>>,
    storage: &'a mut Storage,
    push_constants: RawBytes,
    shared: *mut u8,
    local: *mut u8,
    last: Option<((Space, u32), RawBytes)>,
}

impl<'a> Environment<'a> {
    pub fn new(program: &'a Program, job: &'a Job<'a>, storage: &'a mut Storage) -> Result<Self> {
        let (shape, launch) = (&program.shape, &job.launch);
        let shared = limits::PUSH_CONSTANTS as usize;
        let local = (shared + shape.shared_size * shape.workgroups).next_multiple_of(64);
        // A byte at the very end of a local variable is spread to the far end of its row.
        let size = local + shape.local_size * shape.lanes + 4 * GRANULE + TAIL_PADDING;
        let pages = match storage.pages.take() {
            Some(pages) if pages.len() >= size => pages,
            _ => MmapMut::map_anon(size.next_power_of_two())
                .map_err(|_| Error::OutOfMemory(size as u64))?
                .into(),
        };
        let start = storage.pages.insert(pages).as_mut_ptr();
        let pushed = launch.push_constants.len().min(shared);
        // SAFETY: the pages start with room for the largest push constants.
        unsafe { start.copy_from_nonoverlapping(launch.push_constants.as_ptr(), pushed) };
        let (push_constants, shared, local) = (
            RawBytes {
                start,
                size: pushed as u32,
            },
            start.wrapping_add(shared),
            start.wrapping_add(local),
        );
        let layout = Layout {
            axis: shape.packing.unwrap_or(0).into(),
            workgroups: shape.workgroups,
            stride: shape.stride,
            lanes: shape.lanes,
            shared,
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
        for &(space, key) in &program.regions {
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
    pub(crate) fn fixed_region(&self, position: usize) -> RawBytes {
        self.storage.fixed[position]
    }

    pub(crate) fn fixed_regions(&self) -> *const RawBytes {
        self.storage.fixed.as_ptr()
    }

    pub(crate) fn refix_region(&mut self, position: usize, space: Space, key: u32) {
        self.storage.fixed[position] = self.region(space, key);
    }

    #[inline(always)]
    pub fn region(&mut self, space: Space, key: u32) -> RawBytes {
        match self.last {
            Some((name, region)) if name == (space, key) => region,
            _ => self.find(space, key),
        }
    }

    fn names_image(&self, key: u32) -> bool {
        let binding = descriptor_of(key).and_then(|(binding, _)| self.launch.bindings.get(binding));
        binding.is_some_and(|it| {
            !matches!(
                it.kind,
                BindingKind::UniformBuffer | BindingKind::StorageBuffer
            )
        })
    }

    /// The image or sampler that a key names. Asking the app's descriptor set each time would make
    /// workers contend.
    #[inline]
    pub(crate) fn image_descriptor(&mut self, key: u32) -> &Descriptor {
        if !self.storage.images.contains_key(&key) {
            match self.launch.descriptor(key) {
                Descriptor::Null => return &Descriptor::Null,
                found => self.storage.images.insert(key, found),
            };
        }
        &self.storage.images[&key]
    }

    #[inline(never)]
    fn find(&mut self, space: Space, key: u32) -> RawBytes {
        let region = self
            .storage
            .found
            .get(&(space, key))
            .copied()
            .unwrap_or_else(|| {
                let region = self.resolve(space, key);
                // Keys that name nothing are countless, and are not worth remembering.
                self.storage
                    .found
                    .extend((region.size > 0).then_some(((space, key), region)));
                region
            });
        self.last = Some(((space, key), region));
        region
    }

    fn resolve(&mut self, space: Space, key: u32) -> RawBytes {
        let (program, context) = (self.program, &self.program.context);
        let variable = |variables: &[Variable], start: *mut u8, scale: usize| {
            let region = |it: &Variable| RawBytes {
                start: start.wrapping_add(it.offset as usize * scale),
                size: it.size,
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
        let region = range.as_ref().map_or(RawBytes::EMPTY, |range| RawBytes {
            start: range.as_ptr(),
            size: range.size() as u32,
        });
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
    }
}
