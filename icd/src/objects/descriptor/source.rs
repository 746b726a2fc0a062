//! Reading what the app gives for the descriptors of an update.
//!
//! The structure that describes a descriptor depends on its type, and a template may put those
//! structures anywhere. [`Source`] keeps the type, the count and the pointer together, so that
//! nothing else reads the app's memory.

use std::marker::PhantomData;

use ash::vk::{self, DescriptorType as Type, Handle};

use super::Slot;
use crate::abi::Valid;
use crate::error::{Result, defect, refusal};

/// The app's descriptions of a run of descriptors, or its bytes for an inline uniform block.
pub(super) struct Source<'a> {
    ty: Type,
    count: u32,
    start: *const u8,
    stride: usize,
    app_data: PhantomData<&'a u8>,
}

/// What the app gives for one descriptor, as far as limits and features bear on it.
pub(crate) enum Given {
    /// It names no buffer or no view.
    Null,
    /// `VK_WHOLE_SIZE` has been worked out.
    Buffer {
        offset: u64,
        range: u64,
    },
    Other,
}

/// What describes a descriptor of some type.
enum Form {
    Buffer,
    BufferView,
    Image,
    AccelerationStructure,
    Bytes,
    Unsupported,
}

fn form(ty: Type) -> Form {
    match ty {
        Type::UNIFORM_BUFFER
        | Type::STORAGE_BUFFER
        | Type::UNIFORM_BUFFER_DYNAMIC
        | Type::STORAGE_BUFFER_DYNAMIC => Form::Buffer,
        Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => Form::BufferView,
        Type::SAMPLER
        | Type::COMBINED_IMAGE_SAMPLER
        | Type::SAMPLED_IMAGE
        | Type::STORAGE_IMAGE
        | Type::INPUT_ATTACHMENT => Form::Image,
        Type::ACCELERATION_STRUCTURE_KHR => Form::AccelerationStructure,
        Type::INLINE_UNIFORM_BLOCK => Form::Bytes,
        _ => Form::Unsupported,
    }
}

impl<'a> Source<'a> {
    /// # Safety
    /// For `'a`, `start` is null or points to `count` valid descriptions for descriptors of type
    /// `ty`, `stride` bytes apart. For an inline uniform block it points to `count` bytes.
    pub(super) unsafe fn new(ty: Type, count: u32, start: *const u8, stride: usize) -> Self {
        Self {
            ty,
            count,
            start,
            stride,
            app_data: PhantomData,
        }
    }

    pub(super) fn of_write(write: &'a Valid<vk::WriteDescriptorSet>) -> Self {
        let ty = write.descriptor_type;
        let count = write.descriptor_count;
        // SAFETY: a valid write has `count` elements in the array that its type selects.
        unsafe {
            match form(ty) {
                Form::Buffer => Self::of_array(ty, count, write.p_buffer_info),
                Form::BufferView => Self::of_array(ty, count, write.p_texel_buffer_view),
                Form::Image | Form::Unsupported => Self::of_array(ty, count, write.p_image_info),
                Form::AccelerationStructure => {
                    let list = write.next::<vk::WriteDescriptorSetAccelerationStructureKHR>();
                    let list = list.filter(|list| list.acceleration_structure_count >= count);
                    let start = list.map_or(std::ptr::null(), |it| it.p_acceleration_structures);
                    Self::of_array(ty, count, start)
                }
                Form::Bytes => {
                    let block = write.next::<vk::WriteDescriptorSetInlineUniformBlock>();
                    let block = block.filter(|block| block.data_size >= count);
                    Self::of_array(
                        ty,
                        count,
                        block.map_or(std::ptr::null(), |block| block.p_data),
                    )
                }
            }
        }
    }

    /// # Safety
    /// As for [`Self::new`], with the size of `T` as the stride.
    unsafe fn of_array<T>(ty: Type, count: u32, start: *const T) -> Self {
        // SAFETY: the elements of an array are the size of `T` apart.
        unsafe { Self::new(ty, count, start.cast(), size_of::<T>()) }
    }

    pub(super) fn count(&self) -> u32 {
        self.count
    }

    pub(super) fn ty(&self) -> Type {
        self.ty
    }

    /// What each descriptor is given.
    pub(super) fn given(&self) -> impl Iterator<Item = Given> {
        let has_resources = !self.start.is_null() && self.ty != Type::SAMPLER;
        let count = if has_resources {
            self.count as usize
        } else {
            0
        };
        let unless_null = |is_null| if is_null { Given::Null } else { Given::Other };
        (0..count).map(move |index| {
            let element = self.start.wrapping_add(index * self.stride);
            // SAFETY: `index` is below the count, so as in `read`.
            unsafe {
                match form(self.ty) {
                    Form::Buffer => {
                        let info = element.cast::<vk::DescriptorBufferInfo>().read_unaligned();
                        let valid = Valid::new(info);
                        valid
                            .buffer()
                            .optional()
                            .map_or(Given::Null, |buffer| Given::Buffer {
                                offset: info.offset,
                                range: buffer.range_from(info.offset, info.range),
                            })
                    }
                    Form::BufferView => {
                        unless_null(element.cast::<vk::BufferView>().read_unaligned().is_null())
                    }
                    Form::Image => {
                        let info = element.cast::<vk::DescriptorImageInfo>().read_unaligned();
                        unless_null(info.image_view.is_null())
                    }
                    Form::AccelerationStructure => {
                        let handle = element.cast::<vk::AccelerationStructureKHR>();
                        unless_null(handle.read_unaligned().is_null())
                    }
                    Form::Bytes | Form::Unsupported => Given::Other,
                }
            }
        })
    }

    /// The bytes, if the update is for an inline uniform block.
    pub(super) fn inline_bytes(&self) -> Result<Option<&'a [u8]>> {
        if self.ty != Type::INLINE_UNIFORM_BLOCK {
            return Ok(None);
        }
        // SAFETY: for this type, `new` requires `count` bytes.
        Ok(Some(unsafe {
            std::slice::from_raw_parts(self.start()?, self.count as usize)
        }))
    }

    /// Stores the descriptors in `slots`, from the first on.
    pub(super) fn write_to(&self, slots: &mut [Slot]) -> Result {
        for (index, slot) in slots.iter_mut().take(self.count as usize).enumerate() {
            let keeps_sampler = slot.has_immutable_sampler();
            // Pushing an immutable sampler takes no description at all.
            if !(keeps_sampler && self.ty == Type::SAMPLER) {
                // SAFETY: `index` is below the count.
                slot.store(unsafe { self.read(index, keeps_sampler) }?);
            }
        }
        Ok(())
    }

    fn start(&self) -> Result<*const u8> {
        if self.start.is_null() {
            return Err(defect!(
                Descriptor,
                "the update brings no data for its type of descriptor"
            ));
        }
        Ok(self.start)
    }

    /// Element `index`, for a slot that takes no sampler from it if it `keeps_sampler`.
    ///
    /// # Safety
    /// `index` is below the count.
    unsafe fn read(&self, index: usize, keeps_sampler: bool) -> Result<Slot> {
        let ty = self.ty;
        let element = || {
            self.start()
                .map(|start| start.wrapping_add(index * self.stride))
        };
        // SAFETY: `new` requires a valid element at `index`, of the structure that `form` names. A
        // template need not align it. A handle that the descriptor does not take may be anything,
        // and is never made `Valid`.
        unsafe {
            match form(ty) {
                Form::Buffer => {
                    let info = element()?
                        .cast::<vk::DescriptorBufferInfo>()
                        .read_unaligned();
                    Ok(Slot::buffer(&Valid::new(info)))
                }
                Form::BufferView => {
                    let view = Valid::new(element()?.cast::<vk::BufferView>().read_unaligned());
                    Ok(Slot::texels(view.optional().map(|view| &view.0), None))
                }
                Form::Image => {
                    let info = element()?
                        .cast::<vk::DescriptorImageInfo>()
                        .read_unaligned();
                    let takes_sampler = !keeps_sampler
                        && matches!(ty, Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER);
                    let view = (ty != Type::SAMPLER).then(|| Valid::new(info.image_view));
                    let sampler = takes_sampler.then(|| Valid::new(info.sampler));
                    Ok(Slot::texels(
                        view.as_ref()
                            .and_then(Valid::optional)
                            .map(|view| view.0.seen_as(ty)),
                        sampler.as_ref().and_then(Valid::optional),
                    ))
                }
                Form::AccelerationStructure => {
                    let handle = element()?.cast::<vk::AccelerationStructureKHR>();
                    let structure = Valid::new(handle.read_unaligned());
                    Ok(Slot::acceleration_structure(structure.optional()))
                }
                Form::Bytes | Form::Unsupported => {
                    Err(refusal!("descriptors of type {ty:?} are not supported"))
                }
            }
        }
    }
}
