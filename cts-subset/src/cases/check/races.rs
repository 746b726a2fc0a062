//! Races, and the idioms that avoid them.

use ash::vk;

use super::shaders::Pair;
use super::{kernel, pair};
use crate::harness::{Case, Kernel};

/// Those that need more than a source and a number of workgroups.
pub fn cases() -> Vec<Case> {
    let aliases = pair("data_race.two_descriptors", |gpu, is_bad| {
        let source = "layout(binding = 2) @ buffer Other { uint other[]; };
            void main() {
                other[lid] = lid;
                dst[64 + lid] = dst[lid];
            }";
        let buffer = gpu.buffer(&[0u32; 128])?;
        let kernel = kernel(&source.replace('@', if is_bad { "restrict" } else { "" }))?;
        kernel.dispatch(
            gpu,
            &[(vk::DescriptorType::STORAGE_BUFFER, buffer.whole()); 3],
        )
    });
    let too_many = pair("unchecked.invocations", |gpu, is_bad| {
        let kernel = Kernel::glsl(
            1024,
            "void main() { if (wid + gl_WorkGroupID.y == 0) dst[lid] = 1; }",
        )?;
        let kernel = Kernel {
            groups: if is_bad { [32768, 65, 1] } else { [2, 2, 1] },
            ..kernel
        };
        kernel.run(gpu, &[0u32], &[0u32; 1024]).map(drop)
    });
    vec![aliases, too_many]
}

const MESSAGE_PASSING: &str = "layout(binding = 1) coherent buffer Box { uint flag, data; };
void main() {
    if (lid != 0) return;
    if (wid == 0) {
        data = 7;
        atomicStore(flag, 1u, gl_ScopeDevice, @);
    } else if (atomicLoad(flag, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquire) == 1) {
        dst[2] = data;
    }
}";

/// Each workgroup writes a row. `@` hands it to the last one to finish, which sums a column.
macro_rules! last_sums {
    ($handover:literal) => {
        concat!(
            "layout(binding = 1) coherent buffer Parts { uint done, sums[32], parts[3][64]; };
            #define ARRIVE atomicAdd(done, 1u, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease)
            #define MEET controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer | gl_StorageSemanticsShared, gl_SemanticsAcquireRelease)
            shared uint ticket;
            void main() {
                parts[wid][lid] = src[gid];
                ",
            $handover,
            "
                if (ticket == 2 && lid < 32) sums[lid] = parts[0][lid] + parts[1][lid];
            }"
        )
    };
}

/// Each workgroup writes a part, and the last one to finish reads them. The arguments qualify the
/// two.
macro_rules! last_reads {
    ($write:literal, $read:literal) => {
        concat!(
            "layout(binding = 1) ",
            $write,
            " buffer Out { uint done, sum, parts[]; };
            layout(binding = 1) ",
            $read,
            " buffer In { uint skipped[2], parts[]; } others;
            void main() {
                if (lid != 0) return;
                parts[wid] = src[wid];
                memoryBarrierBuffer();
                if (atomicAdd(done, 1) == 2) sum = others.parts[0];
            }"
        )
    };
}

const FENCED: &str = "void main() {
    if (lid == 9) dst[0] = 7;
    @
    dst[1 + lid] = dst[0];
}";

#[rustfmt::skip]
pub const PAIRS: &[Pair] = &[
    ("data_race.write_then_read", 1, "shared uint tile[64];
        void main() {
            tile[lid] = src[lid];
            @
            dst[lid] = tile[63 - lid];
        }", ["subgroupBarrier();", "barrier();"]),
    ("data_race.within_a_subgroup", 1, "shared uint tile[64];
        void main() {
            tile[lid] = src[lid];
            @
            dst[lid] = tile[lid ^ 1];
        }", ["memoryBarrierShared();", "subgroupBarrier();"]),
    ("data_race.read_then_write", 1, "shared uint total;
        void main() {
            if (lid == 0) total = 1;
            barrier();
            dst[lid] = total;
            @
            if (lid == 0) total = 2;
        }", ["", "barrier();"]),
    ("data_race.across_workgroups", 4, "void main() { if (lid == 0) @; }", ["dst[3] += 1", "atomicAdd(dst[3], 1)"]),
    ("data_race.counter", 1, "shared uint count;
        void main() {
            if (lid == 0) count = 0;
            @
            dst[lid] = atomicAdd(count, 1);
        }", ["", "barrier();"]),
    ("data_race.same_value", 1, "void main() { if (lid < @) dst[0] = 5; }", ["2", "1"]),
    ("data_race.bytes", 1, "layout(binding = 1) buffer Bytes { uint8_t bytes[]; };
        void main() { bytes[@] = uint8_t(lid); }", ["min(lid, 62)", "lid"]),
    ("data_race.no_release", 2, MESSAGE_PASSING, ["0, 0", "gl_StorageSemanticsBuffer, gl_SemanticsRelease"]),
    ("data_race.last_workgroup_sums", 3, "layout(binding = 1) coherent buffer Parts { uint done, parts[3], sum; };
        shared bool is_last;
        void main() {
            if (lid == 5) parts[wid] = src[wid];
            @
            barrier();
            if (lid == 0) is_last = atomicAdd(done, 1) == 2;
            barrier();
            if (is_last && lid == 1) sum = parts[0] + parts[1] + parts[2];
        }", ["", "memoryBarrierBuffer();"]),
    ("data_race.barrier_is_not_global", 2, "void main() {
            if (lid == 0 && wid == 0) dst[0] = 7;
            memoryBarrierBuffer();
            barrier();
            if (wid < @) dst[1 + gid] = dst[0];
        }", ["2", "1"]),
    ("data_race.counter_zeroed_by_one_workgroup", 2, "void main() {
            uint counter = @;
            if (gid == 64 * counter) dst[counter] = 0;
            memoryBarrierBuffer();
            barrier();
            atomicAdd(dst[counter], 1);
        }", ["0", "wid"]),
    ("data_race.barrier_without_a_fence", 1, "void main() {
            dst[lid] = src[lid];
            @
            barrier();
            dst[64 + lid] = dst[63 - lid];
        }", ["", "memoryBarrierBuffer();"]),
    ("data_race.last_reader_writes", 1, "shared uint total;
        void main() {
            if (lid == 0) total = 1;
            barrier();
            dst[lid] = total;
            @
            if (lid == 63) total = 2;
        }", ["subgroupBarrier();", "barrier();"]),
    ("data_race.in_place_stencil", 4, "void main() {
            uint before = dst[@];
            barrier();
            dst[gid] = before + 1;
        }", ["(gid + 1) % 256", "wid * 64 + (lid + 1) % 64"]),
    ("data_race.volatile_counter", 2, "layout(binding = 1) volatile buffer Counter { uint count; };
        void main() { if (lid == 0) @; }", ["count += src[1]", "atomicAdd(count, src[1])"]),
    ("data_race.narrow_scope", 2, "void main() { atomicAdd(dst[0], 1u, @, 0, 0); }", ["gl_ScopeWorkgroup", "gl_ScopeDevice"]),
    ("data_race.release_by_one_for_all", 3, last_sums!("@ if (lid == 0) ticket = ARRIVE; MEET;"), ["", "MEET;"]),
    ("data_race.acquire_by_one_for_all", 3,
        last_sums!("MEET; uint ticket = lid == 0 ? ARRIVE : 0; @ ticket = subgroupBroadcastFirst(ticket);"),
        ["", "subgroupBarrier();"]),
    ("data_race.every_invocation_arrives", 3, "layout(binding = 1) coherent buffer Parts { uint done, sum, parts[]; };
        void main() {
            parts[gid] = src[gid];
            if (atomicAdd(done, 1u, gl_ScopeDevice, @) != 191) return;
            for (uint i = 0; i < 192; i++) sum += parts[i];
        }", ["0, 0", "gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease"]),
    ("data_race.counter_reset", 3, "void main() {
            memoryBarrierBuffer();
            if (lid == 0 && (@)) dst[0] = 0;
        }", ["wid == 0 || atomicAdd(dst[0], 1) == 9", "atomicAdd(dst[0], 1) == 2"]),
    ("data_race.total_read_too_early", 2, "void main() {
            atomicAdd(dst[@], src[gid]);
            memoryBarrierBuffer();
            barrier();
            if (gid == 127) dst[2] = dst[1];
        }", ["1", "wid"]),
    ("data_race.write_after_the_flag", 2, "layout(binding = 1) coherent buffer Box { uint flag, data, copy; };
        void main() {
            if (gid == 0) { @ }
            if (gid == 64) { while (atomicOr(flag, 0) == 0) {} memoryBarrierBuffer(); copy = data; }
        }", ["memoryBarrierBuffer(); atomicOr(flag, 1); data = 7;", "data = 7; memoryBarrierBuffer(); atomicOr(flag, 1);"]),
    ("data_race.lock", 3, "layout(binding = 1) coherent buffer Locked { uint lock, total; };
        void main() {
            for (bool done = false; !done;) {
                if (atomicCompSwap(lock, 0, 1) == 0) {
                    memoryBarrierBuffer();
                    @
                    done = true;
                }
            }
        }", ["atomicExchange(lock, 0); total += 1;", "total += 1; memoryBarrierBuffer(); atomicExchange(lock, 0);"]),
    ("data_race.flag_in_shared_memory", 1, "shared uint flag, data;
        void main() {
            if (lid == 0) flag = 0;
            barrier();
            if (lid == @) data = 7;
            if (lid == 40) atomicStore(flag, 1u, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsRelease);
            if (atomicLoad(flag, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsAcquire) == 1) dst[lid] = data;
        }", ["41", "40"]),
    ("data_race.barrier_for_buffers_alone", 1, "shared uint tile[64];
        void main() {
            tile[lid] = src[lid];
            controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, @, gl_SemanticsAcquireRelease);
            dst[lid] = tile[63 - lid];
        }", ["gl_StorageSemanticsBuffer", "gl_StorageSemanticsShared"]),
    ("data_race.fence_for_images", 1, FENCED, ["memoryBarrierImage(); barrier();", "groupMemoryBarrier(); barrier();"]),
    ("data_race.fence_after_the_barrier", 1, FENCED, ["barrier(); memoryBarrier();", "memoryBarrier(); barrier();"]),
    ("data_race.fence_by_another", 1, FENCED,
        ["if (lid != 9) memoryBarrierBuffer(); barrier();", "if (lid == 9) memoryBarrierBuffer(); barrier();"]),
    ("data_race.write_not_coherent", 3, last_reads!("@", "coherent"), ["", "coherent"]),
    ("data_race.read_not_coherent", 3, last_reads!("coherent", "@"), ["", "coherent"]),
    ("data_race.private", 1, "#pragma use_vulkan_memory_model
        layout(binding = 1) buffer Data { @ uint data[]; };
        void main() {
            data[lid] = src[lid];
            controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer,
                gl_SemanticsAcquireRelease | gl_SemanticsMakeAvailable | gl_SemanticsMakeVisible);
            data[64 + lid] = data[63 - lid];
        }", ["", "nonprivate"]),
    ("data_race.wrong_lock", 2, "layout(binding = 1) coherent buffer Locked { uint locks[2], total; };
        void main() {
            if (lid != 0) return;
            while (atomicCompSwap(locks[@], 0, 1) != 0) {}
            memoryBarrierBuffer();
            total += 1;
            memoryBarrierBuffer();
            atomicExchange(locks[@], 0);
        }", ["wid", "0"]),
    ("data_race.one_reader_of_many", 1, "shared uint total;
        void main() {
            if (lid == 0) total = 1;
            barrier();
            if (lid == 7) dst[64] = total;
            @
            if (lid >= 32) dst[lid] = total;
            subgroupBarrier();
            if (lid == 63) total = 2;
        }", ["", "barrier(); if (lid < 63) return;"]),
    ("data_race.third_kind", 1, "void main() {
            if (lid == 1) dst[1] = atomicLoad(dst[0], gl_ScopeDevice, 0, 0);
            if (lid == 2) dst[2] = dst[0];
            if (lid == 2) atomicAdd(dst[0], 1);
            if (lid == 2 && src[@] != 0) dst[0] = 3;
        }", ["1", "0"]),
    ("data_race.atomics_of_two_sizes", 1, "layout(binding = 1) buffer Longs { uint64_t longs[]; };
        void main() {
            atomicAdd(longs[0], 1ul);
            if (lid == 0) atomicAdd(dst[@], 1);
        }", ["1", "2"]),
    ("data_race.after_many_barriers", 1, "shared uint tile[64];
        void main() {
            for (uint i = 0; i < 33000; i++) barrier();
            tile[lid] = src[lid];
            @
            dst[lid] = tile[63 - lid];
        }", ["", "barrier();"]),
    ("data_race.after_many_instructions", 1, "#define TWICE(it) it it
        #define SIXTEEN(it) TWICE(TWICE(TWICE(TWICE(it))))
        void main() {
            SIXTEEN(SIXTEEN(SIXTEEN(dst[lid] += 1;)))
            dst[64 + @] = lid;
        }", ["lid / 2", "lid"]),
    ("uninitialized.atomic_before_first_store", 1, "shared uint bins[64];
        void main() {
            atomicStore(bins[lid], 0u, gl_ScopeWorkgroup, 0, 0);
            @
            atomicAdd(bins[src[63 - lid]], 1);
            barrier();
            dst[lid] = bins[lid];
        }", ["", "barrier();"]),
    ("uninitialized.atomic_without_its_own_store", 1, "shared uint count;
        void main() {
            if (lid < @) atomicExchange(count, 0);
            dst[lid] = atomicAdd(count, 1);
        }", ["63", "64"]),
];
