//! The structures of `VK_KHR_acceleration_structure` that the table in [`super::structures`] cannot
//! describe: unions, arrays whose length is in another structure, and the host's addresses.

use std::marker::PhantomData;

use ash::vk::{self, GeometryTypeKHR as Type, Handle};

use super::args::{Arg, arg};
use super::call::Call;
use super::valid::slice;
use super::{HandleOf, Valid};
use crate::error::{Result, refusal};

pub(crate) type BuildInfo<'a> = Valid<vk::AccelerationStructureBuildGeometryInfoKHR<'a>>;

/// An array with an element for each geometry of a build.
#[repr(transparent)]
pub(crate) struct PerGeometry<'a, T>(*const T, PhantomData<&'a T>);

arg!([T: 'static] PerGeometry<'_, T> => PerGeometry<'call, T>, |c: *const T, _| {
    PerGeometry(c, PhantomData)
});
arg!([T: 'static] &[PerGeometry<'_, T>] => &'call [PerGeometry<'call, T>], |c: *const *const T, call| {
    slice(c.cast(), call.count).ok_or_else(|| refusal!("the builds' arrays are null"))?
});

impl<T> PerGeometry<'_, T> {
    /// # Safety
    /// `info` is the build that the command pairs this array with.
    pub(crate) unsafe fn of(&self, info: &BuildInfo<'_>) -> Result<&[T]> {
        // SAFETY: the array is null, or has an element for each of the build's geometries.
        unsafe { slice(self.0, info.geometry_count as usize) }
            .ok_or_else(|| refusal!("the array with an element for each geometry is null"))
    }
}

/// The member of a geometry's union that its type selects.
pub(crate) enum GeometryData<'a> {
    Triangles(&'a vk::AccelerationStructureGeometryTrianglesDataKHR<'a>),
    Boxes(&'a vk::AccelerationStructureGeometryAabbsDataKHR<'a>),
    Instances(&'a vk::AccelerationStructureGeometryInstancesDataKHR<'a>),
}

impl BuildInfo<'_> {
    /// The flags and the data of each geometry.
    pub(crate) fn geometries(
        &self,
    ) -> impl ExactSizeIterator<Item = Result<(vk::GeometryFlagsKHR, GeometryData<'_>)>> {
        (0..self.geometry_count as usize).map(|index| {
            // SAFETY: one of the two arrays has an element for each geometry, unless both are null.
            // A geometry's type says which member of its union is set.
            unsafe {
                let geometry = if !self.p_geometries.is_null() {
                    self.p_geometries.add(index).as_ref()
                } else if !self.pp_geometries.is_null() {
                    self.pp_geometries.add(index).read().as_ref()
                } else {
                    None
                };
                let geometry = geometry.ok_or_else(|| refusal!("geometry {index} is null"))?;
                let data = match geometry.geometry_type {
                    Type::TRIANGLES => GeometryData::Triangles(&geometry.geometry.triangles),
                    Type::AABBS => GeometryData::Boxes(&geometry.geometry.aabbs),
                    Type::INSTANCES => GeometryData::Instances(&geometry.geometry.instances),
                    other => return Err(refusal!("geometry of type {other:?} is not supported")),
                };
                Ok((geometry.flags, data))
            }
        })
    }

    /// The structure to update. Vulkan ignores it in a build.
    pub(crate) fn source(&self) -> Option<&Valid<vk::AccelerationStructureKHR>> {
        // SAFETY: in an update, the handle is null or live.
        (self.mode == vk::BuildAccelerationStructureModeKHR::UPDATE)
            .then(|| unsafe { Valid::from_ref(&self.src_acceleration_structure) })
    }
}

impl Valid<vk::AccelerationStructureVersionInfoKHR<'_>> {
    pub(crate) fn p_version_data(&self) -> Result<&[u8]> {
        // SAFETY: the pointer is null, or points to two UUIDs.
        unsafe { slice(self.p_version_data.cast(), 2 * vk::UUID_SIZE) }
            .ok_or_else(|| refusal!("pVersionData is null"))
    }
}

/// A union of a device address and a pointer.
pub(crate) trait Address {
    /// Either member, as a number.
    fn number(self) -> u64;
}

const _: () = assert!(size_of::<*const u8>() == size_of::<u64>());

impl Address for vk::DeviceOrHostAddressConstKHR {
    fn number(self) -> u64 {
        // SAFETY: both members fill the union, and any bits are a number.
        unsafe { self.device_address }
    }
}

impl Address for vk::DeviceOrHostAddressKHR {
    fn number(self) -> u64 {
        // SAFETY: as above.
        unsafe { self.device_address }
    }
}

/// The right to follow the numbers in a host command as the app's pointers and handles.
pub(crate) struct HostAddresses(());

impl HostAddresses {
    /// # Safety
    /// It is used only during one host command, and only for what Vulkan has that command read and
    /// write.
    pub(crate) unsafe fn new() -> Self {
        Self(())
    }

    /// Gives false if the `address` is null.
    pub(crate) fn read(&self, address: u64, offset: u64, bytes: &mut [u8]) -> bool {
        let start = std::ptr::with_exposed_provenance::<u8>(address.wrapping_add(offset) as usize);
        if address != 0 {
            // SAFETY: by `new`, the app has made these bytes readable.
            unsafe { start.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        }
        address != 0
    }

    /// Gives false if the `address` is null.
    pub(crate) fn write(&self, address: u64, bytes: &[u8]) -> bool {
        let start = std::ptr::with_exposed_provenance_mut::<u8>(address as usize);
        if address != 0 {
            // SAFETY: by `new`, the app has made these bytes writable.
            unsafe { start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        }
        address != 0
    }

    pub(crate) fn handle<H: HandleOf + Handle>(&self, number: u64) -> Valid<H> {
        // SAFETY: by `new`, the number is a handle that is null or live.
        unsafe { Valid::new(H::from_raw(number)) }
    }
}
