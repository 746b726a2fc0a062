//! Filling in the structures that the app asks for.

use hornito_registry::vk::{self, TaggedStructure};

use super::valid::find;

/// A structure for the driver to fill in, with the chain that the app hung on it.
///
/// No edit can change the type or the `pNext` of any structure, so the chain stays the app's.
#[repr(transparent)]
pub(crate) struct Output<T>(T);

impl<T: TaggedStructure> Output<T> {
    /// Changes the structure itself.
    pub(crate) fn edit(&mut self, change: impl FnOnce(&mut T)) {
        edit_members(&mut self.0, change);
    }

    /// Changes the structure of type `U` in the chain, if there is one.
    pub(crate) fn edit_next<U: TaggedStructure>(&mut self, change: impl FnOnce(&mut U)) {
        // SAFETY: the chain is valid and writable, and `find` has checked the type.
        let found = unsafe { find::<T, U>(&self.0).next().map(|found| &mut *found) };
        if let Some(structure) = found {
            edit_members(structure, change);
        }
    }
}

impl Output<vk::PhysicalDeviceProperties2<'_>> {
    /// Runs `change`, which may clear any structure of the chain. Then gives `layouts` to those that
    /// ask for the layouts of host copies, and that have brought room for them.
    pub(crate) fn edit_with_layouts(
        &mut self,
        layouts: &[vk::ImageLayout],
        change: impl FnOnce(&mut Self),
    ) {
        /// Runs `$change`, and answers for one type of structure.
        macro_rules! answer {
            ($structure:ty, $change:expr) => {{
                let mut asked = <$structure>::default();
                self.edit_next::<$structure>(|structure| asked = *structure);
                $change;
                self.edit_next::<$structure>(|structure| {
                    structure.p_copy_src_layouts = asked.p_copy_src_layouts;
                    structure.p_copy_dst_layouts = asked.p_copy_dst_layouts;
                    // SAFETY: as the app gave them, each array is null or as long as its count.
                    unsafe {
                        structure.copy_src_layout_count = fill(
                            asked.p_copy_src_layouts,
                            asked.copy_src_layout_count,
                            layouts,
                        );
                        structure.copy_dst_layout_count = fill(
                            asked.p_copy_dst_layouts,
                            asked.copy_dst_layout_count,
                            layouts,
                        );
                    }
                });
            }};
        }
        answer!(
            vk::PhysicalDeviceVulkan14Properties,
            answer!(vk::PhysicalDeviceHostImageCopyPropertiesEXT, change(self))
        );
    }
}

/// Writes as many `items` as fit, and gives their number. A null `array` asks for the number of all.
///
/// # Safety
/// `array` is null, or has room for `capacity` items.
unsafe fn fill<T: Copy>(array: *mut T, capacity: u32, items: &[T]) -> u32 {
    if array.is_null() {
        return items.len() as u32;
    }
    let count = items.len().min(capacity as usize);
    // SAFETY: both sides have `count` items.
    unsafe { array.copy_from_nonoverlapping(items.as_ptr(), count) };
    count as u32
}

/// Runs `change`, and then puts back the structure's `sType` and `pNext`, even after a panic.
fn edit_members<T: TaggedStructure>(structure: &mut T, change: impl FnOnce(&mut T)) {
    struct Restore<'a, T: TaggedStructure> {
        structure: &'a mut T,
        header: vk::BaseOutStructure<'static>,
    }
    impl<T: TaggedStructure> Drop for Restore<'_, T> {
        fn drop(&mut self) {
            let start = std::ptr::from_mut(self.structure).cast::<vk::BaseOutStructure>();
            // SAFETY: a `TaggedStructure` begins as `BaseOutStructure` does.
            unsafe { start.write(self.header) };
        }
    }
    // SAFETY: a `TaggedStructure` begins as `BaseOutStructure` does.
    let header = unsafe {
        std::ptr::from_mut(structure)
            .cast::<vk::BaseOutStructure>()
            .read()
    };
    let restore = Restore { structure, header };
    change(restore.structure);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replacing_a_structure_keeps_the_chain() {
        let mut last = vk::PhysicalDeviceVulkan12Features::default();
        let mut first = vk::PhysicalDeviceVulkan11Features::default();
        let head = vk::PhysicalDeviceFeatures2::default();
        let mut out = Output(head.push_next(&mut last).push_next(&mut first));
        out.edit(|head| *head = Default::default());
        out.edit_next::<vk::PhysicalDeviceVulkan11Features>(|first| *first = Default::default());
        out.edit_next::<vk::PhysicalDeviceVulkan12Features>(|last| last.shader_int8 = vk::TRUE);
        assert_eq!(last.shader_int8, vk::TRUE);
    }
}
