//! The instructions of `SPV_KHR_ray_query`, and the rules of traversal.

use ash::vk::{
    BuildAccelerationStructureFlagsKHR as BuildFlags, GeometryInstanceFlagsKHR as Flags,
};

use super::scene::{Builder, Instance, cube, triangle};
use super::tracing::{NEAREST, Ray, ensure_rows, trace};
use crate::harness::{Case, Gpu, Outcome};

// SPIR-V's ray flags.
const OPAQUE: u32 = 1;
const NO_OPAQUE: u32 = 2;
const FIRST_HIT: u32 = 4;
const CULL_BACK: u32 = 16;
const CULL_FRONT: u32 = 32;
const CULL_OPAQUE: u32 = 64;
const CULL_NO_OPAQUE: u32 = 128;
const SKIP_TRIANGLES: u32 = 256;
const SKIP_BOXES: u32 = 512;

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("rays.query.every_combination_of_flags", flags),
        Case::new("rays.query.masks_and_the_ends_of_a_ray", masks_and_ends),
        Case::new("rays.query.getters", getters),
        Case::new("rays.query.terminating", terminating),
        Case::new("rays.query.arrays_and_functions", arrays_and_functions),
        Case::new("rays.query.vertex_positions", vertex_positions).newer_than_layer(),
    ]
}

/// One primitive, and the flags of its instance.
#[derive(Clone, Copy)]
struct Target {
    is_box: bool,
    is_opaque: bool,
    flags: Flags,
}

impl Target {
    /// What the shader of [`flags`] puts, by Vulkan's chapter "Ray Traversal".
    fn expected(self, ray: u32, is_forwards: bool) -> Vec<f32> {
        let is_opaque = match ray & (OPAQUE | NO_OPAQUE) {
            0 if self.flags.contains(Flags::FORCE_NO_OPAQUE) => false,
            0 => self.is_opaque || self.flags.contains(Flags::FORCE_OPAQUE),
            forced => forced == OPAQUE,
        };
        let is_front = is_forwards == self.flags.contains(Flags::TRIANGLE_FLIP_FACING);
        let mut culling = if is_opaque {
            CULL_OPAQUE
        } else {
            CULL_NO_OPAQUE
        };
        culling |= if self.is_box {
            SKIP_BOXES
        } else {
            SKIP_TRIANGLES
        };
        if !self.is_box && !self.flags.contains(Flags::TRIANGLE_FACING_CULL_DISABLE) {
            culling |= if is_front { CULL_FRONT } else { CULL_BACK };
        }
        match (ray & culling != 0, self.is_box, is_opaque) {
            (true, ..) => vec![],
            (_, true, _) => vec![1.0, is_opaque.into()],
            (_, _, false) => vec![0.0, is_front.into()],
            (_, _, true) => vec![9.0, is_front.into()],
        }
    }
}

fn flags(gpu: &Gpu) -> Outcome {
    const SOURCE: &str = "void trace() {
        rayQueryEXT q;
        START(q);
        while (rayQueryProceedEXT(q)) {
            uint type = rayQueryGetIntersectionTypeEXT(q, false);
            put(type);
            if (type == 0) put(float(rayQueryGetIntersectionFrontFaceEXT(q, false)));
            else put(float(rayQueryGetIntersectionCandidateAABBOpaqueEXT(q)));
        }
        if (rayQueryGetIntersectionTypeEXT(q, true) == 0) return;
        put(9);
        put(float(rayQueryGetIntersectionFrontFaceEXT(q, true)));
    }";
    let builder = Builder::new(gpu)?;
    let mut instances = Vec::new();
    let mut rays = Vec::new();
    let mut expected = Vec::new();
    for (is_box, is_opaque) in [(false, false), (false, true), (true, false), (true, true)] {
        let part = if is_box {
            builder.boxes(&[cube(0.0, 1.0)])?
        } else {
            builder.triangles(&[triangle(0.0, 1.0)])?
        };
        let bottom = builder.build(&[if is_opaque { part.opaque() } else { part }])?;
        // The numbers from 12 on force both opacities.
        for flags in (0..12).map(Flags::from_raw) {
            let x = 2.0 * instances.len() as f32;
            instances.push(Instance {
                flags,
                ..Instance::of(bottom.address).moved(x, 0.0)
            });
            for opacity in [0, OPAQUE, NO_OPAQUE, CULL_OPAQUE, CULL_NO_OPAQUE] {
                for culling in [0, CULL_BACK, CULL_FRONT, SKIP_TRIANGLES, SKIP_BOXES] {
                    let forwards = Ray {
                        flags: opacity | culling,
                        ..Ray::at(x)
                    };
                    let origin = [x + 0.25, 0.5, 9.0];
                    rays.extend([
                        forwards,
                        Ray {
                            origin,
                            direction: [0.0, 0.0, -1.0],
                            ..forwards
                        },
                    ]);
                    let target = Target {
                        is_box,
                        is_opaque,
                        flags,
                    };
                    expected.extend([true, false].map(|it| target.expected(forwards.flags, it)));
                }
            }
        }
    }
    ensure_rows(
        &trace(gpu, &builder.top(&instances)?, SOURCE, &rays)?,
        &expected,
    )
}

fn masks_and_ends(gpu: &Gpu) -> Outcome {
    let builder = Builder::new(gpu)?;
    let bottom = builder.build(&[builder.triangles(&[triangle(0.0, 0.0)])?])?;
    let layer = |z, mask| Instance {
        mask,
        ..Instance::of(bottom.address).moved(0.0, z)
    };
    let scene = builder.top(&[layer(3.0, 0x81), layer(1.0, 0x10), layer(2.0, 0x02)])?;
    let ray = Ray {
        mask: 0xef,
        ..Ray::at(0.0)
    };
    let rays = [
        ray,
        Ray { mask: 0x80, ..ray },
        Ray {
            mask: 0xffff_ff04,
            ..ray
        },
        Ray { t_min: 2.5, ..ray },
        Ray { t_max: 1.5, ..ray },
        Ray {
            direction: [0.0, 0.0, 4.0],
            t_max: f32::INFINITY,
            ..ray
        },
    ];
    let (second, first) = ([2.0, 2.0, 0.0, 0.0], [3.0, 0.0, 0.0, 0.0]);
    let expected = [&second[..], &first, &[], &first, &[], &[0.5, 2.0, 0.0, 0.0]];
    ensure_rows(&trace(gpu, &scene, NEAREST, &rays)?, &expected)
}

fn getters(gpu: &Gpu) -> Outcome {
    const SOURCE: &str = "void put(mat4x3 m) { for (int column = 0; column < 4; column++) put(m[column]); }
    void trace() {
        rayQueryEXT q;
        START(q);
        while (rayQueryProceedEXT(q) && COMMITTED) rayQueryConfirmIntersectionEXT(q);
        put(rayQueryGetRayTMinEXT(q));
        put(rayQueryGetRayFlagsEXT(q));
        put(rayQueryGetWorldRayOriginEXT(q));
        put(rayQueryGetWorldRayDirectionEXT(q));
        put(rayQueryGetIntersectionTEXT(q, COMMITTED));
        put(rayQueryGetIntersectionInstanceCustomIndexEXT(q, COMMITTED));
        put(rayQueryGetIntersectionInstanceIdEXT(q, COMMITTED));
        put(rayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetEXT(q, COMMITTED));
        put(rayQueryGetIntersectionGeometryIndexEXT(q, COMMITTED));
        put(rayQueryGetIntersectionPrimitiveIndexEXT(q, COMMITTED));
        put(vec3(rayQueryGetIntersectionBarycentricsEXT(q, COMMITTED), rayQueryGetIntersectionFrontFaceEXT(q, COMMITTED)));
        put(rayQueryGetIntersectionObjectRayOriginEXT(q, COMMITTED));
        put(rayQueryGetIntersectionObjectRayDirectionEXT(q, COMMITTED));
        put(rayQueryGetIntersectionObjectToWorldEXT(q, COMMITTED));
        put(rayQueryGetIntersectionWorldToObjectEXT(q, COMMITTED));
    }";
    let builder = Builder::new(gpu)?;
    let others = [triangle(5.0, 1.0), triangle(7.0, 1.0)];
    let parts = [
        builder.triangles(&others)?,
        builder.triangles(&[others[0], others[1], triangle(0.0, 1.0)])?,
    ];
    // The instance is a mirror image, which leaves the faces as they are in its own space.
    let instance = Instance {
        transform: [
            [0.0, 2.0, 0.0, 10.0],
            [4.0, 0.0, 0.0, 20.0],
            [0.0, 0.0, 0.5, 3.0],
        ],
        custom_index: 0xabcdef,
        record_offset: 0xfedcba,
        ..Instance::of(builder.build(&parts)?.address)
    };
    let elsewhere = instance.moved(100.0, 0.0);
    let scene = builder.top(&[elsewhere, elsewhere, elsewhere, instance])?;
    let ray = Ray {
        origin: [11.0, 21.0, 7.5],
        direction: [0.0, 0.0, -2.0],
        t_min: 0.5,
        flags: CULL_BACK,
        ..Ray::at(0.0)
    };
    let expected = [
        &[0.5, CULL_BACK as f32][..],
        &ray.origin,
        &ray.direction,
        &[2.0, 0xabcdef as f32, 3.0, 0xfedcba as f32, 1.0, 2.0],
        &[0.25, 0.5, 1.0],
        &[0.25, 0.5, 9.0, 0.0, 0.0, -4.0],
        &[0.0, 4.0, 0.0, 2.0, 0.0, 0.0, 0.0, 0.0, 0.5, 10.0, 20.0, 3.0],
        &[
            0.0, 0.5, 0.0, 0.25, 0.0, 0.0, 0.0, 0.0, 2.0, -5.0, -5.0, -6.0,
        ],
    ];
    for committed in ["false", "true"] {
        let source = SOURCE.replace("COMMITTED", committed);
        ensure_rows(&trace(gpu, &scene, &source, &[ray])?, &[expected.concat()])?;
    }
    Ok(())
}

fn terminating(gpu: &Gpu) -> Outcome {
    // The ray's address says at which candidate to confirm, and at which to terminate.
    const SOURCE: &str = "void trace() {
        rayQueryEXT q;
        START(q);
        uint seen = 0;
        while (rayQueryProceedEXT(q)) {
            if (++seen == ray.address.x) rayQueryConfirmIntersectionEXT(q);
            if (seen == ray.address.y) rayQueryTerminateEXT(q);
        }
        put(seen);
        put(rayQueryGetIntersectionTypeEXT(q, true));
    }";
    let builder = Builder::new(gpu)?;
    let layers: Vec<_> = (1..=30u8).map(|z| triangle(0.0, z.into())).collect();
    let scene = builder.scene(&[builder.triangles(&layers)?])?;
    let ray = |flags, confirmed: u64, last: u64| Ray {
        flags,
        address: last << 32 | confirmed,
        ..Ray::at(0.0)
    };
    let rays = [
        ray(0, 0, 0),
        ray(0, 0, 11),
        ray(0, 5, 5),
        ray(FIRST_HIT, 0, 0),
        ray(FIRST_HIT, 3, 0),
        ray(FIRST_HIT | OPAQUE, 0, 0),
    ];
    let expected = [
        [30.0, 0.0],
        [11.0, 0.0],
        [5.0, 1.0],
        [30.0, 0.0],
        [3.0, 1.0],
        [0.0, 1.0],
    ];
    ensure_rows(&trace(gpu, &scene, SOURCE, &rays)?, &expected)
}

/// A function runs one query. Then three take turns, in an order that differs between invocations.
fn arrays_and_functions(gpu: &Gpu) -> Outcome {
    const SOURCE: &str = "rayQueryEXT queries[3];
    bool advance(rayQueryEXT q) { return rayQueryProceedEXT(q); }
    void trace() {
        rayQueryEXT passed;
        START(passed);
        uint candidates = 0;
        while (advance(passed)) candidates++;
        put(candidates);
        for (int at = 0; at < 3; at++, ray.origin.x++) START(queries[at]);
        vec3 sums = vec3(0);
        for (uint turn = gl_GlobalInvocationID.x, running = 7; running != 0; turn++) {
            uint at = turn % 3;
            if ((running >> at & 1) == 0) continue;
            if (rayQueryProceedEXT(queries[at])) sums[at] += rayQueryGetIntersectionPrimitiveIndexEXT(queries[at], false);
            else running ^= 1 << at;
        }
        put(sums);
    }";
    const COLUMNS: u16 = 12;
    let builder = Builder::new(gpu)?;
    // Column x has x boxes, one behind the other.
    let places: Vec<_> = (0..COLUMNS)
        .flat_map(|x| (0..x).map(move |z| (x, z)))
        .collect();
    let boxes: Vec<_> = places
        .iter()
        .map(|&(x, z)| cube(x.into(), f32::from(2 * z + 1)))
        .collect();
    let scene = builder.scene(&[builder.boxes(&boxes)?])?;
    let sum = |column| {
        (0..places.len())
            .filter(|&at| places[at].0 == column)
            .sum::<usize>() as f32
    };
    let expected: Vec<_> = (0..COLUMNS)
        .map(|x| [x.into(), sum(x), sum(x + 1), sum(x + 2)])
        .collect();
    ensure_rows(&trace(gpu, &scene, SOURCE, &Ray::row(COLUMNS))?, &expected)
}

fn vertex_positions(gpu: &Gpu) -> Outcome {
    // Debian 12's glslang does not have the instruction.
    const SOURCE: &str = r#"
    spirv_instruction(extensions = ["SPV_KHR_ray_tracing_position_fetch"], capabilities = [5391], id = 5340)
    vec3[3] positions(spirv_by_reference rayQueryEXT q, uint committed);
    void put(vec3 corners[3]) { for (int at = 0; at < 3; at++) put(corners[at]); }
    void trace() {
        rayQueryEXT q;
        START(q);
        while (rayQueryProceedEXT(q)) {
            put(positions(q, 0));
            rayQueryConfirmIntersectionEXT(q);
        }
        put(positions(q, 1));
    }"#;
    gpu.require("ray_tracing_position_fetch")?;
    let builder = Builder::new(gpu)?;
    let corners = [[0.0, 0.0, 1.0], [2.0, -1.0, 3.0], [-0.5, 4.0, 5.0]];
    let part = builder.triangles(&[triangle(5.0, 1.0), corners])?;
    let bottom = builder.build_with(&[part], BuildFlags::ALLOW_DATA_ACCESS)?;
    let scene = builder.top(&[Instance::of(bottom.address).moved(0.0, 9.0)])?;
    ensure_rows(
        &trace(gpu, &scene, SOURCE, &[Ray::at(0.0)])?,
        &[corners.as_flattened().repeat(2)],
    )
}
