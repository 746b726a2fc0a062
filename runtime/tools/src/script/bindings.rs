//! The commands that write descriptors, and what a dispatch sees of them.

use hornito_base::options::PushWords;
use hornito_base::text::quoted;
use hornito_base::{Binding, BindingKind};
use hornito_memory::{Descriptor, DescriptorFault, Resources};
use rustc_hash::FxHashMap;

use super::place::Place;
use super::words::Table;
use super::{Result, Run, mistake};

/// The states of a descriptor that no resource can express.
pub(super) const STATES: &Table<Option<&DescriptorFault>> = &[
    ("NULL", None),
    ("DESTROYED", Some(&DescriptorFault::Destroyed)),
    ("WRONG_TYPE", Some(&DescriptorFault::WrongType)),
    ("GARBAGE", Some(&DescriptorFault::Garbage)),
    ("MISPLACED", Some(&DescriptorFault::Misplaced)),
    ("NOT_PUSHED", Some(&DescriptorFault::Unpushed)),
    ("INVALIDATED", Some(&DescriptorFault::Invalidated)),
];

/// One element of a binding.
pub(super) struct Slot {
    pub descriptor: Descriptor,
    /// Why it must not be used.
    pub fault: Option<DescriptorFault>,
}

#[derive(Default)]
pub(super) struct Bindings {
    pub slots: FxHashMap<Place, Slot>,
    /// By set and binding. A binding that has no count has any number of elements.
    pub counts: FxHashMap<[u32; 2], u32>,
    pub unpushed: PushWords,
}

/// The descriptors, as one shader numbers its bindings.
pub(super) struct Bound<'a> {
    pub bindings: &'a Bindings,
    pub variables: &'a [Binding],
}

impl Bound<'_> {
    fn slot(&self, binding: usize, element: u32) -> Result<&Slot, DescriptorFault> {
        let variable = self
            .variables
            .get(binding)
            .ok_or(DescriptorFault::Unwritten)?;
        let Bindings { slots, counts, .. } = self.bindings;
        let place = Place::only_of(variable, element);
        match counts.get(&[variable.set, variable.binding]) {
            Some(&count) if element >= count => Err(DescriptorFault::OutOfRange(count)),
            _ => slots
                .get(&place)
                .or(slots.get(&place.common()))
                .ok_or(DescriptorFault::Unwritten),
        }
    }
}

impl Resources for Bound<'_> {
    fn descriptor(&self, binding: usize, element: u32) -> Descriptor {
        self.slot(binding, element)
            .map(|slot| slot.descriptor.clone())
            .unwrap_or_default()
    }

    fn fault(&self, binding: usize, element: u32) -> Option<DescriptorFault> {
        match self.slot(binding, element) {
            Err(fault) => Some(fault),
            Ok(Slot {
                fault: Some(fault), ..
            }) => Some(fault.clone()),
            Ok(Slot { descriptor, .. }) => (!serves(descriptor, self.variables[binding].kind))
                .then_some(DescriptorFault::WrongType),
        }
    }

    fn unpushed(&self) -> PushWords {
        self.bindings.unpushed
    }
}

/// Whether a descriptor may be bound to a variable of this kind.
fn serves(descriptor: &Descriptor, kind: BindingKind) -> bool {
    use BindingKind::*;
    match descriptor {
        Descriptor::Null => true,
        Descriptor::Buffer(_) => matches!(kind, UniformBuffer | StorageBuffer),
        Descriptor::AccelerationStructure(_) => kind == AccelerationStructure,
        // A combined descriptor whose image is null has only its sampler.
        Descriptor::Sampler(_) => matches!(kind, Sampler | CombinedImageSampler),
        Descriptor::Image(view) if view.origin().is_none() => {
            matches!(kind, UniformTexelBuffer | StorageTexelBuffer)
        }
        Descriptor::Image(_) => matches!(kind, SampledImage | StorageImage),
        Descriptor::CombinedImageSampler(..) => {
            matches!(kind, Sampler | SampledImage | CombinedImageSampler)
        }
    }
}

pub(super) fn set(run: &mut Run<'_>) -> Result {
    let place = Place::read(&mut run.words)?;
    let (name, mut descriptor) = run.resource("a buffer, image or sampler", |it| {
        Some(it.descriptor.clone())
    })?;
    if run.words.option(&["WITH"]).is_some() {
        let Descriptor::Image(view) = descriptor else {
            return Err(mistake!("{} is not an image", quoted(&name)));
        };
        let (_, sampler) = run.resource("a sampler", |resource| match resource.descriptor {
            Descriptor::Sampler(sampler) => Some(sampler),
            _ => None,
        })?;
        descriptor = Descriptor::CombinedImageSampler(view, sampler);
    }
    run.bindings.slots.insert(
        place,
        Slot {
            descriptor,
            fault: None,
        },
    );
    Ok(())
}

/// A descriptor with a fault keeps its resource, as one for a destroyed buffer keeps its memory.
pub(super) fn state(run: &mut Run<'_>) -> Result {
    let place = Place::read(&mut run.words)?;
    let fault = run.words.choice(STATES)?;
    let descriptor = match run.bindings.slots.remove(&place) {
        Some(slot) if fault.is_some() => slot.descriptor,
        _ => Descriptor::Null,
    };
    let fault = fault.cloned();
    run.bindings.slots.insert(place, Slot { descriptor, fault });
    Ok(())
}

pub(super) fn count(run: &mut Run<'_>) -> Result {
    let [set, binding, count] =
        run.words
            .numbers(["the set's number", "the binding's number", "the count"])?;
    run.bindings.counts.insert([set, binding], count);
    Ok(())
}
