//! Loads that call a function for each element, with a physical pointer to the element's block.
//!
//! A tensor in a descriptor's buffer need not have a device address. Its pointer gets a number that
//! no allocation has, and within the function an access through that number goes to the descriptor.
//! So the access keeps the descriptor's bounds and name. The test of the number folds away.

use hornito_base::address::{HIGH_HALF, SLOT_SHIFT, STAND_IN_SLOTS};
use hornito_base::{Result, invalid};
use hornito_ir::{Space, Value, Values, build};
use hornito_spirv::Id;
use rspirv::spirv::StorageClass;

use super::addressing::Spot;
use crate::lower::pointer::Pointer;
use crate::lower::types::Layout;
use crate::lower::{Lowering, Object};

#[derive(Clone, Copy)]
pub(super) struct DecodedBuffer {
    /// The descriptor's.
    key: Value,
    /// The key of the pointers that stand for it.
    stand_in: Value,
}

impl Lowering<'_> {
    /// What `function` makes of the element at `spot`, in the tensor at `start`.
    pub(super) fn decode(&mut self, function: Id, start: Pointer, spot: &Spot) -> Result<Value> {
        let parameter = self.module.function(function)?.parameters.first();
        let (class, block_type) = self
            .types
            .pointer(self.type_of(*parameter.unwrap_or(&0))?)?;
        let is_buffer = matches!(start.space, Some(Space::Storage | Space::Address));
        if class != StorageClass::PhysicalStorageBuffer || !is_buffer {
            return Err(invalid!(
                "a decode function takes a physical pointer into a buffer"
            ));
        }
        let size = self.types.size(block_type, Layout::Declared)? as u32;
        let Pointer {
            key,
            offset,
            address,
            ..
        } = self.point_into(start, spot, size);
        let b = &mut self.b;
        let pointer = match address {
            Some(address) => [key, offset, address],
            None => {
                let first = b.word(STAND_IN_SLOTS);
                let stand_in = build!(b, Or(UMod(key, first), first));
                let number = build!(b, Shl(stand_in, { b.word(SLOT_SHIFT - 32) }));
                self.matrices.decoded = Some(DecodedBuffer { key, stand_in });
                [
                    stand_in,
                    offset,
                    build!(b, Pack(offset, Or(number, { b.word(HIGH_HALF) }))),
                ]
            }
        };
        let arguments = [&pointer[..], &spot.block, &spot.within_block].map(Object::of);
        let element = self.call_back(function, arguments.into());
        self.matrices.decoded = None;
        element
    }

    /// Whether `pointer` may stand for a descriptor's buffer that is being decoded.
    pub(in crate::lower) fn may_be_decoded(&self, pointer: &Pointer) -> bool {
        self.matrices.decoded.is_some() && pointer.space == Some(Space::Address)
    }

    /// Builds `access` for the memory that such a pointer turns out to lead to.
    pub(in crate::lower) fn access_decoded(
        &mut self,
        pointer: &Pointer,
        mut access: impl FnMut(&mut Self, &Pointer) -> Result<Values>,
    ) -> Result<Values> {
        let Some(buffer) = self.matrices.decoded.take() else {
            return access(self, pointer);
        };
        let in_buffer = Pointer {
            space: Some(Space::Storage),
            key: buffer.key,
            address: None,
            ..*pointer
        };
        let stands_in = build!(self.b, IEqual({ pointer.key }, { buffer.stand_in }));
        let values = self.either(stands_in, |l, stands_in| {
            access(l, if stands_in { &in_buffer } else { pointer }).map(Values::into_vec)
        });
        self.matrices.decoded = Some(buffer);
        values.map(Values::from_vec)
    }
}
