//! Saves a dispatch as a script.
//!
//! Whether a dispatch has a finding is known only when it has run, and by then it has changed its
//! inputs. So a [`Recording`] stands between the dispatch and its descriptors, and copies memory
//! just before the shader is first given a way to reach it. Elements of a descriptor array that are
//! never used cost nothing.

mod pipeline;
mod snapshot;
mod write;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hornito_base::options::PushWords;
use hornito_base::{Binding, Error};
use hornito_checker::Finding;
use hornito_memory::image::Image;
use hornito_memory::{Descriptor, DescriptorFault, DescriptorsInMemory, MemoryRange, Resources};
use hornito_runtime::{Dispatch, Shader};
use hornito_spirv::Op;
use rspirv::spirv::Capability;

use self::snapshot::Snapshot;
use super::bindings::{Bindings, Slot};
use super::place::Place;
use crate::device::DeviceProfile;
use crate::session::{self, Count};
use crate::settings::Settings;

/// The most dispatches that a process saves without their having been chosen.
const MOST_UNCHOSEN: usize = 20;

static UNCHOSEN: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
struct Record {
    bindings: Bindings,
    snapshot: Snapshot,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A dispatch's inputs, as they were before it ran. The dispatch must take this as its `resources`.
pub struct Recording<'a> {
    dispatch: Dispatch<'a>,
    directory: &'a Path,
    device: Option<Arc<DeviceProfile>>,
    pipeline: Option<&'a str>,
    number: u64,
    is_chosen: bool,
    record: Arc<Mutex<Record>>,
    /// Present if the shader can use device addresses.
    address_watcher: Option<Arc<hornito_memory::AddressWatcher>>,
}

impl<'a> Recording<'a> {
    /// Makes the directory for captures, if `settings` name one, and fails unless files can be made
    /// there.
    pub fn prepare(settings: &Settings) -> Result<(), String> {
        let Some(directory) = &settings.capture else {
            return Ok(());
        };
        let trial =
            std::fs::create_dir_all(directory).and_then(|()| tempfile::tempfile_in(directory));
        trial
            .map(drop)
            .map_err(|error| format!("HORNITO_CAPTURE: cannot use {directory:?}: {error}"))
    }

    /// Starts to record the process's dispatch `number`, unless `settings` rule out saving it.
    pub fn start(
        settings: &'a Settings,
        dispatch: Dispatch<'a>,
        pipeline: Option<&'a str>,
        number: u64,
    ) -> Option<Self> {
        let directory = settings.capture.as_deref()?;
        let choices = settings.capture_dispatch.iter();
        // Every choice is asked, since a name is used up by the first dispatch that answers to it.
        let matches = choices.filter(|choice| chooses(choice, dispatch.shader, pipeline, number));
        let is_chosen = matches.count() > 0;
        let awaits_findings =
            settings.captures_findings() && UNCHOSEN.load(Relaxed) < MOST_UNCHOSEN;
        if !is_chosen && !awaits_findings {
            return None;
        }

        let record = Arc::new(Mutex::new(Record::default()));
        let addresses = Capability::PhysicalStorageBufferAddresses as u32;
        let has_addresses = dispatch
            .shader
            .module()
            .globals()
            .any(|it| it.op == Op::Capability && it.operand(0) == addresses);
        let has_ray_queries = dispatch.shader.module().has_ray_queries();
        let address_watcher = (has_addresses || has_ray_queries).then(|| {
            let record = record.clone();
            let is_checked = settings.checks.any();
            dispatch.address_space.watch(move |allocation| {
                lock(&record).snapshot.keep_buffers(allocation, is_checked)
            })
        });
        let recording = Self {
            dispatch,
            directory,
            device: settings.device.clone(),
            pipeline,
            number,
            is_chosen,
            record,
            address_watcher,
        };
        // A replay with other settings may take a path that this run does not.
        for (position, binding) in dispatch.shader.bindings().iter().enumerate() {
            if binding.heap_part().is_none() {
                recording.descriptor(position, 0);
            }
        }
        Some(recording)
    }

    /// The same recording, of a dispatch whose script has named its `device`.
    pub(super) fn on(mut self, device: Option<&Arc<DeviceProfile>>) -> Self {
        self.device = device.cloned();
        self
    }

    /// Saves the dispatch if it was chosen, has new `findings` or has ended in an `error`. Gives a
    /// message that says where.
    pub fn finish(self, findings: &[Finding], error: Option<&Error>) -> Option<String> {
        let troubles: Vec<_> = findings
            .iter()
            .map(Finding::headline)
            .chain(error.map(Error::to_string))
            .collect();
        if !self.is_chosen && troubles.is_empty() {
            return None;
        }
        let is_last = !self.is_chosen && UNCHOSEN.fetch_add(1, Relaxed) + 1 == MOST_UNCHOSEN;
        let saved = write::save(&self, &lock(&self.record), &troubles);
        let number = self.number;
        let directory = self.directory;
        let path = saved.inspect_err(|error| {
            let message = format!("cannot capture dispatch {number} in {directory:?}: {error}");
            log::error!("{message}");
            session::fail(&message);
        });
        let path = path.ok()?.display().to_string();
        session::note(Count::Captures, &path);
        Some(format!(
            "captured dispatch {number} as {path}{}",
            if is_last {
                "; no more will be captured"
            } else {
                ""
            }
        ))
    }
}

/// Whether a user's `name` is part of the pipeline's, or one that its shader answers to. It may be
/// in capitals.
pub fn is_called(shader: &Shader, pipeline: Option<&str>, name: &str) -> bool {
    let lower_case = name.to_lowercase();
    pipeline.is_some_and(|pipeline| pipeline.to_lowercase().contains(&lower_case))
        || shader.answers_to(name)
        || shader.answers_to(&lower_case)
}

/// A number chooses that dispatch. A name chooses the first dispatch of a pipeline that answers to
/// it.
fn chooses(choice: &str, shader: &Shader, pipeline: Option<&str>, number: u64) -> bool {
    static USED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let is_named = match choice.parse::<u64>() {
        Ok(chosen) if chosen == number => return true,
        Ok(_) => shader.module().fingerprint() == choice,
        Err(_) => is_called(shader, pipeline, choice),
    };
    is_named && lock(&USED).insert(choice.into())
}

/// The memory behind a descriptor. A multi-planar image has a range for each plane.
fn memories(descriptor: &Descriptor) -> Vec<MemoryRange> {
    match descriptor {
        Descriptor::Buffer(memory) => vec![memory.clone()],
        Descriptor::Image(view) | Descriptor::CombinedImageSampler(view, _) => {
            match view.origin() {
                Some((image, _)) => image.planes().iter().map(Image::texels).collect(),
                None => view.level_memories().cloned().collect(),
            }
        }
        Descriptor::Null | Descriptor::Sampler(_) | Descriptor::AccelerationStructure(_) => {
            Vec::new()
        }
    }
}

/// Where a capture puts a descriptor. Only heaps give different ones to variables that have one set
/// and binding.
fn place(shader: &Shader, variable: &Binding, element: u32) -> Place {
    let place = Place::only_of(variable, element);
    let has_namesakes = || {
        let namesakes = shader
            .bindings()
            .iter()
            .filter(|it| place.common().is_of(it));
        namesakes.count() > 1
    };
    if shader.options().has_heap_mappings && has_namesakes() {
        place
    } else {
        place.common()
    }
}

impl Resources for Recording<'_> {
    fn descriptor(&self, position: usize, element: u32) -> Descriptor {
        let resources = self.dispatch.resources;
        let descriptor = resources.descriptor(position, element);
        let fault = resources.fault(position, element);
        let Some(variable) = self.dispatch.shader.bindings().get(position) else {
            return descriptor;
        };
        let place = place(self.dispatch.shader, variable, element);
        if let Descriptor::AccelerationStructure(address) = descriptor
            && !lock(&self.record).bindings.slots.contains_key(&place)
        {
            // The watcher of addresses keeps each allocation that this comes to.
            hornito_rays::reach(self.dispatch.address_space, address);
        }
        let Record { bindings, snapshot } = &mut *lock(&self.record);
        match fault {
            Some(DescriptorFault::Unwritten) => {}
            Some(DescriptorFault::OutOfRange(count)) => {
                _ = bindings.counts.insert([place.set, place.binding], count)
            }
            fault => {
                for memory in memories(&descriptor) {
                    snapshot.keep(&memory);
                }
                bindings.slots.entry(place).or_insert(Slot {
                    descriptor: descriptor.clone(),
                    fault,
                });
            }
        }
        descriptor
    }

    fn fault(&self, position: usize, element: u32) -> Option<DescriptorFault> {
        let fault = self.dispatch.resources.fault(position, element)?;
        // Asking for the descriptor puts its fault on record.
        self.descriptor(position, element);
        Some(fault)
    }

    fn unpushed(&self) -> PushWords {
        self.dispatch.resources.unpushed()
    }

    fn in_memory(&self) -> Option<&dyn DescriptorsInMemory> {
        self.dispatch.resources.in_memory()
    }
}
