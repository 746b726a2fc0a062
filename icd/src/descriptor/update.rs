//! Writing and copying descriptors. Plain updates, templates and pushes all come down to a
//! [`Write`].

use std::marker::PhantomData;
use std::ops::Range;

use ash::vk::{
    DescriptorType as Type, {self},
};
use hornito_runtime::MemoryRange;

use super::set::finish_update;
use super::{BindingLayout, DescriptorSet, DescriptorSetLayout, Slot};
use crate::abi::{Count, Valid, field};
use crate::device::Device;
use crate::error::{Result, defect};

/// The app's descriptions of the descriptors in a [`Write`], or the bytes for an inline uniform
/// block.
pub(super) struct Infos<'a> {
    start: *const u8,
    stride: usize,
    app_data: PhantomData<&'a u8>,
}

impl Infos<'_> {
    /// # Safety
    /// For as long as the result lives, `start` is null, or each description that its [`Write`]
    /// uses is valid.
    pub(super) unsafe fn new(start: *const u8, stride: usize) -> Self {
        Self {
            start,
            stride,
            app_data: PhantomData,
        }
    }

    fn start(&self) -> Result<*const u8> {
        if self.start.is_null() {
            Err(defect!(
                Descriptor,
                "the update brings no data for its type of descriptor"
            ))
        } else {
            Ok(self.start)
        }
    }

    /// # Safety
    /// `T` is what describes descriptors of the write's type, and `index` is below the write's
    /// count.
    pub(super) unsafe fn get<T>(&self, index: usize) -> Result<Valid<T>> {
        // SAFETY: the caller's promise, and that of `new`. A template need not keep descriptions
        // aligned.
        Ok(unsafe {
            Valid::new(
                self.start()?
                    .add(index * self.stride)
                    .cast::<T>()
                    .read_unaligned(),
            )
        })
    }
}

/// A run of descriptors, or of bytes in an inline uniform block.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) binding: u32,
    pub(super) element: u32,
    pub(super) count: u32,
}

impl Place {
    fn binding(self, layout: &DescriptorSetLayout) -> Result<&BindingLayout> {
        layout.binding(self.binding).ok_or_else(|| {
            defect!(
                Descriptor,
                "the set's layout has no binding {}",
                self.binding
            )
        })
    }

    /// The run's position among `available` elements, where its binding begins at `start`.
    fn range(self, start: usize, available: usize) -> Result<Range<usize>> {
        let Self {
            binding,
            element,
            count,
        } = self;
        let range = start + element as usize..start + element as usize + count as usize;
        if range.end > available {
            return Err(defect!(
                Descriptor,
                "{count} elements from element {element} of binding {binding} overrun the set"
            ));
        }
        Ok(range)
    }

    /// Fails if the run goes on past its binding into one of another type, which could not hold
    /// what is written.
    fn check_types(self, layout: &DescriptorSetLayout) -> Result {
        let Self {
            binding,
            element,
            count,
        } = self;
        let first = self.binding(layout)?;
        let mut left = (u64::from(element) + u64::from(count)).saturating_sub(first.count.into());
        let later = &layout.bindings[layout
            .bindings
            .partition_point(|other| other.number <= binding)..];
        for next in later.iter().filter(|next| next.count > 0) {
            if left == 0 {
                break;
            }
            if next.ty != first.ty {
                return Err(defect!(
                    Descriptor,
                    "{count} elements from element {element} of binding {binding} overrun into binding {}, \
                     which has another type",
                    next.number
                ));
            }
            left = left.saturating_sub(next.count.into());
        }
        Ok(())
    }

    fn slots(self, layout: &DescriptorSetLayout, slots: &[Slot]) -> Result<Range<usize>> {
        let binding = self.binding(layout)?;
        if binding.is_inline() {
            return Err(defect!(
                Descriptor,
                "binding {} is an inline uniform block, which holds bytes",
                self.binding
            ));
        }
        self.check_types(layout)?;
        self.range(binding.start.slots, slots.len())
    }

    fn inline_bytes(self, set: &DescriptorSet) -> Result<MemoryRange> {
        let binding = self.binding(&set.layout)?;
        let data = set.inline_data.as_ref().filter(|_| binding.is_inline());
        let data = data.ok_or_else(|| {
            defect!(
                Descriptor,
                "binding {} is no inline uniform block",
                self.binding
            )
        })?;
        self.check_types(&set.layout)?;
        let range = self.range(binding.start.inline_bytes, data.size() as usize)?;
        Ok(data.range(range.start as u64, range.len() as u64))
    }
}

pub(crate) struct Write<'a> {
    pub(super) place: Place,
    pub(super) ty: Type,
    pub(super) infos: Infos<'a>,
}

impl<'a> Write<'a> {
    pub(crate) fn new(write: &'a Valid<vk::WriteDescriptorSet>) -> Self {
        fn array<T>(start: *const T) -> (*const u8, usize) {
            (start.cast(), size_of::<T>())
        }
        let (ty, count) = (write.descriptor_type, write.descriptor_count);
        let (start, stride) = match ty {
            Type::UNIFORM_BUFFER
            | Type::STORAGE_BUFFER
            | Type::UNIFORM_BUFFER_DYNAMIC
            | Type::STORAGE_BUFFER_DYNAMIC => array(write.p_buffer_info),
            Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
                array(write.p_texel_buffer_view)
            }
            Type::INLINE_UNIFORM_BLOCK => {
                let block = write.next::<vk::WriteDescriptorSetInlineUniformBlock>();
                array(
                    block
                        .filter(|block| block.data_size >= count)
                        .map_or(std::ptr::null(), |block| block.p_data),
                )
            }
            _ => array(write.p_image_info),
        };
        let place = Place {
            binding: write.dst_binding,
            element: write.dst_array_element,
            count,
        };
        // SAFETY: a valid write has `count` elements in the array that its type selects.
        Self {
            place,
            ty,
            infos: unsafe { Infos::new(start, stride) },
        }
    }

    /// Updates the `slots` of a set with this `layout`.
    pub(crate) fn apply(&self, layout: &DescriptorSetLayout, slots: &mut [Slot]) -> Result {
        let range = self.place.slots(layout, slots)?;
        slots[range]
            .iter_mut()
            .enumerate()
            .try_for_each(|(index, slot)| slot.write(self.ty, &self.infos, index))
    }

    pub(super) fn apply_to_set(&self, set: &DescriptorSet) -> Result {
        match (self.ty, self.place.count) {
            (_, 0) => Ok(()),
            (Type::INLINE_UNIFORM_BLOCK, size) => {
                // SAFETY: for this type the data is `size` consecutive bytes.
                let bytes =
                    unsafe { std::slice::from_raw_parts(self.infos.start()?, size as usize) };
                self.place
                    .inline_bytes(set)
                    .map(|target| target.write(0, bytes))
            }
            _ => self.apply(&set.layout, &mut set.slots.write()),
        }
    }
}

fn write(write: &Valid<vk::WriteDescriptorSet>) -> Result {
    let set = field!(write.dst_set).get()?;
    finish_update(set, Write::new(write).apply_to_set(set))
}

fn copy(copy: &Valid<vk::CopyDescriptorSet>) -> Result {
    let target = field!(copy.dst_set).get()?;
    finish_update(
        target,
        field!(copy.src_set)
            .get()
            .and_then(|source| copy_between(source, target, copy)),
    )
}

fn copy_between(
    source: &DescriptorSet,
    target: &DescriptorSet,
    copy: &vk::CopyDescriptorSet,
) -> Result {
    if copy.descriptor_count == 0 {
        return Ok(());
    }
    if let Some(cause) = source.refused_update.get() {
        return Err(defect!(
            Descriptor,
            "an update of the set that it copies was refused: {cause}"
        ));
    }
    let from = Place {
        binding: copy.src_binding,
        element: copy.src_array_element,
        count: copy.descriptor_count,
    };
    let to = Place {
        binding: copy.dst_binding,
        element: copy.dst_array_element,
        ..from
    };
    if from.binding(&source.layout)?.is_inline() {
        to.inline_bytes(target)?
            .copy_from(&from.inline_bytes(source)?);
    } else {
        // The two sets may be one, so only one is locked at a time.
        let from = from.slots(&source.layout, &source.slots.read())?;
        let to = to.slots(&target.layout, &target.slots.read())?;
        for (from, to) in from.zip(to) {
            let copy = source.slots.read()[from].clone();
            target.slots.write()[to].copy(copy);
        }
    }
    Ok(())
}

/// A bad update does not stop the others; the first is reported.
pub(crate) fn update_sets(
    _: &Device,
    _: Count,
    writes: &[Valid<vk::WriteDescriptorSet>],
    _: Count,
    copies: &[Valid<vk::CopyDescriptorSet>],
) -> Result {
    let mut outcome = Ok(());
    for result in writes.iter().map(write).chain(copies.iter().map(copy)) {
        outcome = outcome.and(result);
    }
    outcome
}
