//! Answers the runtime's questions about the device, which come in the registry's names.

use hornito_registry::vk::{self, ComponentTypeKHR as Type, SubgroupFeatureFlags as Operations};
use hornito_runtime::needs::{Component, Condition, Encoding, MatrixProduct, Status, Target};

use super::Audit;
use crate::description::Description;

impl Target for Audit {
    fn status(&self, condition: Condition) -> Status {
        let description = &*self.description;
        let enabled = &self.enabled;
        let status = |is_enabled, is_offered| match (is_enabled, is_offered) {
            (true, _) => Status::Met,
            (false, true) => Status::NotEnabled,
            (false, false) => Status::NotOffered,
        };
        match condition {
            Condition::Version(minor) => {
                let has = |version| vk::api_version_minor(version) >= minor;
                status(has(enabled.api_version), has(description.core.api_version))
            }
            Condition::Extension(name) => {
                let is_it = |other: &std::ffi::CStr| other.to_bytes() == name.as_bytes();
                status(
                    enabled.extensions.iter().any(|other| is_it(other)),
                    description.extensions.iter().any(|other| is_it(other.name)),
                )
            }
            Condition::Feature(name) if enabled.features.has(name) => Status::Met,
            Condition::Feature(name) => status(false, description.features.has(name)),
            Condition::Property(name) => status(has_property(description, name), false),
            Condition::SubgroupOperation { bit, .. } => {
                let offered = description.properties.subgroup_supported_operations;
                status(offered.contains(Operations::from_raw(bit)), false)
            }
        }
    }

    fn matrix_products(&self) -> Option<Vec<MatrixProduct>> {
        let description = &*self.description;
        let largest_side = description
            .properties
            .cooperative_matrix_flexible_dimensions_max_dimension;
        let fixed = description
            .matrix_products
            .iter()
            .filter_map(matrix_product);
        let flexible = description.flexible_products.iter().filter_map(|flexible| {
            Some(MatrixProduct {
                workgroup: flexible.workgroup.map(u64::from),
                largest_side: Some(largest_side.into()),
                ..matrix_product(&flexible.smallest)?
            })
        });
        Some(fixed.chain(flexible).collect())
    }
}

fn matrix_product(product: &vk::CooperativeMatrixPropertiesKHR<'_>) -> Option<MatrixProduct> {
    let types = [
        product.a_type,
        product.b_type,
        product.c_type,
        product.result_type,
    ];
    let [a, b, c, result] = types.map(component);
    Some(MatrixProduct {
        shape: [product.m_size, product.n_size, product.k_size].map(u64::from),
        components: [a?, b?, c?, result?],
        saturates: product.saturating_accumulation != vk::FALSE,
        workgroup: None,
        largest_side: None,
    })
}

fn component(ty: Type) -> Option<Component> {
    Some(match ty {
        Type::FLOAT16 => Component::Float(16),
        Type::FLOAT32 => Component::Float(32),
        Type::FLOAT64 => Component::Float(64),
        vk::COMPONENT_TYPE_BFLOAT16_KHR => Component::Encoded(Encoding::BFloat16),
        vk::COMPONENT_TYPE_FLOAT8_E4M3_EXT => Component::Encoded(Encoding::E4M3),
        vk::COMPONENT_TYPE_FLOAT8_E5M2_EXT => Component::Encoded(Encoding::E5M2),
        Type::SINT8 => Component::Signed(8),
        Type::SINT16 => Component::Signed(16),
        Type::SINT32 => Component::Signed(32),
        Type::SINT64 => Component::Signed(64),
        Type::UINT8 => Component::Unsigned(8),
        Type::UINT16 => Component::Unsigned(16),
        Type::UINT32 => Component::Unsigned(32),
        Type::UINT64 => Component::Unsigned(64),
        _ => return None,
    })
}

/// The float controls that are left out are those that Hornito does not implement.
fn has_property(description: &Description, name: &str) -> bool {
    let it = &description.properties;
    let value = match name {
        "shaderDenormPreserveFloat16" => it.shader_denorm_preserve_float16,
        "shaderDenormPreserveFloat32" => it.shader_denorm_preserve_float32,
        "shaderDenormPreserveFloat64" => it.shader_denorm_preserve_float64,
        "shaderRoundingModeRTEFloat16" => it.shader_rounding_mode_rte_float16,
        "shaderRoundingModeRTEFloat32" => it.shader_rounding_mode_rte_float32,
        "shaderRoundingModeRTEFloat64" => it.shader_rounding_mode_rte_float64,
        "shaderSignedZeroInfNanPreserveFloat16" => it.shader_signed_zero_inf_nan_preserve_float16,
        "shaderSignedZeroInfNanPreserveFloat32" => it.shader_signed_zero_inf_nan_preserve_float32,
        "shaderSignedZeroInfNanPreserveFloat64" => it.shader_signed_zero_inf_nan_preserve_float64,
        _ => vk::FALSE,
    };
    value != vk::FALSE
}
