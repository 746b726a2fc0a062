//! Fixes how workgroups are packed into a batch.

use hornito_ir::{Function, Input, Kind, Packing};

/// Along the other axes, every invocation of a batch has the same workgroup id.
pub(super) fn run(function: &mut Function, packing: Packing) {
    for value in function.values() {
        if let Kind::Input(Input::WorkgroupOffset(axis)) = function[value].kind
            && Some(axis) != packing
        {
            function[value].kind = Kind::Const(0);
        }
    }
}
