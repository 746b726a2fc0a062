//! The formats that the vertices of an acceleration structure may have.

use ash::vk::Format;
use hornito_runtime::rays::{Component, VertexFormat};

/// For each kind of component, the formats with two, three and four of them.
#[rustfmt::skip]
const FORMATS: &[(Component, [Format; 3])] = &[
    (Component::Float32, [Format::R32G32_SFLOAT, Format::R32G32B32_SFLOAT, Format::R32G32B32A32_SFLOAT]),
    (Component::Float16, [Format::R16G16_SFLOAT, Format::R16G16B16_SFLOAT, Format::R16G16B16A16_SFLOAT]),
    (Component::Snorm16, [Format::R16G16_SNORM, Format::R16G16B16_SNORM, Format::R16G16B16A16_SNORM]),
    (Component::Unorm16, [Format::R16G16_UNORM, Format::R16G16B16_UNORM, Format::R16G16B16A16_UNORM]),
    (Component::Snorm8, [Format::R8G8_SNORM, Format::R8G8B8_SNORM, Format::R8G8B8A8_SNORM]),
    (Component::Unorm8, [Format::R8G8_UNORM, Format::R8G8B8_UNORM, Format::R8G8B8A8_UNORM]),
];

pub(crate) fn vertex_format(format: Format) -> Option<VertexFormat> {
    if format == Format::A2B10G10R10_UNORM_PACK32 {
        return Some(VertexFormat {
            component: Component::Unorm10,
            has_z: true,
        });
    }
    let &(component, [flat, ..]) = FORMATS.iter().find(|(_, all)| all.contains(&format))?;
    Some(VertexFormat {
        component,
        has_z: format != flat,
    })
}
