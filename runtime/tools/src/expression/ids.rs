//! An invocation's built-in ids. They can be named whether or not the shader uses them.

use hornito_runtime::observe::Outline;
use hornito_spirv::scalar::{Scalar, ScalarType};
use rspirv::spirv::BuiltIn;

use crate::value::{Seat, Value};

pub(super) const TYPE: ScalarType = ScalarType::Unsigned(4);

/// Each with its number of components, and its names in GLSL, WGSL and HLSL.
#[rustfmt::skip]
const IDS: &[(BuiltIn, usize, &[&str])] = &[
    (BuiltIn::GlobalInvocationId, 3, &["gl_GlobalInvocationID", "global_invocation_id", "SV_DispatchThreadID"]),
    (BuiltIn::LocalInvocationId, 3, &["gl_LocalInvocationID", "local_invocation_id", "SV_GroupThreadID"]),
    (BuiltIn::WorkgroupId, 3, &["gl_WorkGroupID", "workgroup_id", "SV_GroupID"]),
    (BuiltIn::LocalInvocationIndex, 1, &["gl_LocalInvocationIndex", "local_invocation_index", "SV_GroupIndex"]),
    (BuiltIn::NumWorkgroups, 3, &["gl_NumWorkGroups", "num_workgroups"]),
    (BuiltIn::WorkgroupSize, 3, &["gl_WorkGroupSize", "workgroup_size"]),
    (BuiltIn::SubgroupId, 1, &["gl_SubgroupID", "subgroup_id"]),
    (BuiltIn::SubgroupLocalInvocationId, 1, &["gl_SubgroupInvocationID", "subgroup_invocation_id"]),
    (BuiltIn::SubgroupSize, 1, &["gl_SubgroupSize", "subgroup_size"]),
    (BuiltIn::NumSubgroups, 1, &["gl_NumSubgroups", "num_subgroups"]),
];

pub(super) fn named(name: &str) -> Option<BuiltIn> {
    let row = IDS.iter().find(|(_, _, names)| names.contains(&name));
    row.map(|&(id, ..)| id)
}

/// Gives 0 for a built-in that is not known here.
pub(super) fn components(id: BuiltIn) -> usize {
    IDS.iter().find(|row| row.0 == id).map_or(0, |row| row.1)
}

#[inline]
pub(super) fn component(id: BuiltIn, axis: usize, outline: &Outline, seat: Seat) -> u32 {
    let size = outline.workgroup_size();
    let index = || outline.local_index(seat.invocation);
    let local = || index() / size[..axis].iter().product::<u32>() % size[axis];
    let lanes = outline.subgroup_size();
    match id {
        BuiltIn::GlobalInvocationId => seat.workgroup[axis]
            .wrapping_mul(size[axis])
            .wrapping_add(local()),
        BuiltIn::LocalInvocationId => local(),
        BuiltIn::WorkgroupId => seat.workgroup[axis],
        BuiltIn::LocalInvocationIndex => index(),
        BuiltIn::NumWorkgroups => seat.workgroup_count[axis],
        BuiltIn::WorkgroupSize => size[axis],
        BuiltIn::SubgroupId => seat.invocation as u32 / lanes,
        BuiltIn::SubgroupLocalInvocationId => seat.invocation as u32 % lanes,
        BuiltIn::SubgroupSize => lanes,
        _ => (outline.invocations() as u32).div_ceil(lanes),
    }
}

pub(super) fn value(id: BuiltIn, outline: &Outline, seat: Seat) -> Value {
    let scalar = |axis| Value::Scalar(Scalar::new(TYPE, component(id, axis, outline, seat).into()));
    match components(id) {
        1 => scalar(0),
        count => Value::Sequence {
            elements: (0..count).map(scalar).collect(),
            more: 0,
        },
    }
}
