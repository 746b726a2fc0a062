//! Builds of acceleration structures, and the queries about them.

use ash::vk::{self, BuildAccelerationStructureFlagsKHR as Flags, QueryType};
use hornito_runtime::check::Kind;
use hornito_runtime::rays::Content;

use super::Audit;
use crate::abi::{BuildInfo, GeometryData};
use crate::objects::acceleration::build::primitive_limit;

impl Audit {
    /// For a build of at most `count` primitives.
    pub(crate) fn structure_build(
        &self,
        command: &str,
        info: &BuildInfo<'_>,
        content: Content,
        count: u64,
    ) {
        let review = self.review(command);
        let geometries = u64::from(info.geometry_count);
        let limit = self.description.properties.max_geometry_count;
        let what = format_args!("a build of {geometries} geometries");
        review.at_most(what, geometries, "maxGeometryCount", limit);
        let (name, limit) = primitive_limit(&self.description, content);
        review.at_most(
            format_args!("a build of {count} primitives"),
            count,
            name,
            limit,
        );

        let gives_positions = info.flags.contains(Flags::ALLOW_DATA_ACCESS);
        let what = "a build with the flag ALLOW_DATA_ACCESS";
        review.feature(gives_positions, what, "rayTracingPositionFetch");

        let is_offered = |format| {
            let feature = vk::FormatFeatureFlags2::ACCELERATION_STRUCTURE_VERTEX_BUFFER_KHR;
            let support = self.description.formats.support(format);
            support.is_some_and(|it| it.buffer.contains(feature))
        };
        for (_, data) in info.geometries().flatten() {
            if let GeometryData::Triangles(data) = data
                && !is_offered(data.vertex_format)
            {
                let format = data.vertex_format;
                let message =
                    format!("the device takes no vertices of format {format:?} in a build");
                return review.report(Kind::Feature, message);
            }
        }
    }

    pub(crate) fn scratch(&self, command: &str, address: u64) {
        let properties = &self.description.properties;
        self.review(command).aligned(
            "a scratch offset",
            // The start of an allocation has any alignment.
            address & u64::from(u32::MAX),
            "minAccelerationStructureScratchOffsetAlignment",
            properties
                .min_acceleration_structure_scratch_offset_alignment
                .into(),
        );
    }

    pub(crate) fn indirect_build(&self, command: &str) {
        let feature = "accelerationStructureIndirectBuild";
        self.review(command).feature(true, command, feature);
    }

    pub(crate) fn host_structure_command(&self, command: &str) {
        let feature = "accelerationStructureHostCommands";
        self.review(command).feature(true, command, feature);
    }

    /// For a new pool of queries about structures.
    pub(crate) fn structure_queries(&self, ty: QueryType) {
        let feature = match ty {
            QueryType::ACCELERATION_STRUCTURE_SIZE_KHR
            | QueryType::ACCELERATION_STRUCTURE_SERIALIZATION_BOTTOM_LEVEL_POINTERS_KHR => {
                "rayTracingMaintenance1"
            }
            _ => "accelerationStructure",
        };
        let what = format_args!("a query of type {ty:?}");
        self.review("vkCreateQueryPool")
            .feature(true, what, feature);
    }
}
