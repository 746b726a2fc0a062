//! Features of single storage classes.

use ash::vk::DescriptorType;

use crate::harness::{Case, Gpu, Kernel, Outcome, ensure_same, noise};

fn runtime_array_length(gpu: &Gpu) -> Outcome {
    let source = "layout(binding = 2) buffer Tail { uint head; uvec3 tail[]; };
        void main() { dst[0] = src.length(); dst[1] = tail.length(); dst[2] = dst.length(); }";
    let big = gpu.buffer(&[0u32; 200])?;
    let dst = gpu.buffer(&[0u32; 3])?;
    let ranges = [
        big.range(256, ash::vk::WHOLE_SIZE),
        dst.whole(),
        big.range(0, 16 + 5 * 16 + 8),
    ];
    Kernel::glsl(1, source)?.dispatch(
        gpu,
        &ranges.map(|range| (DescriptorType::STORAGE_BUFFER, range)),
    )?;
    ensure_same(&dst.read::<u32>(), &[136, 5, 3])
}

/// A store through one binding must be seen by a later load through another of the same memory.
fn aliased_bindings(gpu: &Gpu) -> Outcome {
    let source = "layout(binding = 1) coherent buffer Bytes { uint8_t bytes[]; };
        void main() {
            dst[gid] = src[gid]; memoryBarrierBuffer();
            bytes[gid * 4 + 1] = bytes[gid * 4 + 3]; memoryBarrierBuffer();
            dst[gid] ^= 1;
        }";
    let src = noise(70);
    Kernel::glsl(35, source)?.groups(2).check(
        gpu,
        &src,
        src.iter().map(|x| (x & !0xff00 | x >> 24 << 8) ^ 1),
    )
}

/// Each invocation walks a list whose nodes lie in three allocations.
fn linked_list(gpu: &Gpu) -> Outcome {
    let source =
        "layout(buffer_reference) buffer Node; layout(buffer_reference) buffer Node { Node next; uint64_t value; };
        void main() {
            uint sum = 0;
            for (Node node = Node(uvec2(src[2 * gid], src[2 * gid + 1])); uint64_t(node) != 0; node = node.next)
                sum += uint(node.value);
            dst[gid] = sum;
        }";
    let buffers = [
        gpu.buffer(&[[0u64; 2]; 20])?,
        gpu.buffer(&[[0u64; 2]; 20])?,
        gpu.buffer(&[[0u64; 2]; 20])?,
    ];
    let address = |node: usize| buffers[node % 3].address + node as u64 / 3 * 16;
    for (first, buffer) in buffers.iter().enumerate() {
        let node = |node: usize| [node.checked_sub(1).map_or(0, address), node as u64];
        buffer.write(&(first..60).step_by(3).map(node).collect::<Vec<_>>());
    }
    let heads: Vec<u64> = (0..60).map(address).collect();
    Kernel::glsl(60, source)?.check(
        gpu,
        bytemuck::cast_slice(&heads),
        (0..60).map(|node| (0..=node).sum()),
    )
}

fn address_arithmetic(gpu: &Gpu) -> Outcome {
    let source = "layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint value; };
        layout(push_constant) uniform Push { Word end; };
        void main() { Word own = end - (gid + 1); own.value += gid;
        dst[gid] = uint(end - own) + Word(uint64_t(own)).value; }";
    let words = gpu.buffer(&[100u32; 50])?;
    let kernel = Kernel {
        push: bytemuck::pod_collect_to_vec(&[words.address + words.size]),
        ..Kernel::glsl(50, source)?
    };
    kernel.check(gpu, &[0], (0..50).map(|i| i + 1 + 100 + i))?;
    ensure_same(&words.read::<u32>(), &(100..150).rev().collect::<Vec<_>>())
}

fn explicit_workgroup_layout(gpu: &Gpu) -> Outcome {
    let source = "shared Words { uint words[32]; }; shared Halves { layout(offset = 4) uint16_t halves[62]; };
        void main() { words[lid] = src[gid]; barrier(); dst[gid] = halves[lid + 1]; }";
    let src = noise(96);
    let halves: &[u16] = bytemuck::cast_slice(&src);
    Kernel::glsl(32, source)?.groups(3).check(
        gpu,
        &src,
        (0..96).map(|i| halves[i / 32 * 64 + i % 32 + 3].into()),
    )
}

/// Later workgroups reuse the memory that earlier ones have dirtied.
fn zero_initialized_shared(gpu: &Gpu) -> Outcome {
    let source = "shared uint tile[100] = {}; shared bool flag = {};
        void main() { dst[gid] = tile[lid * 2] + uint(flag) + 1; barrier(); tile[lid * 2] = 5; flag = true; }";
    Kernel::glsl(50, source)?
        .groups(200)
        .check(gpu, &[0], [1; 10000])
}

fn all_shared_memory(gpu: &Gpu) -> Outcome {
    let words = gpu.properties.limits.max_compute_shared_memory_size / 4;
    let source = format!(
        "shared uint tile[{words}];
        void main() {{ for (uint k = lid; k < {words}; k += 32) tile[k] = k + wid; barrier();
        dst[gid] = tile[{words} - 1 - lid]; }}"
    );
    Kernel::glsl(32, &source)?.groups(20).check(
        gpu,
        &[0],
        (0..640).map(|i| words - 1 - i % 32 + i / 32),
    )
}

pub fn cases() -> Vec<Case> {
    vec![
        Case::new("storage.buffer.runtime_array_length", runtime_array_length),
        Case::new("storage.buffer.aliased_bindings", aliased_bindings),
        Case::new("storage.address.linked_list", linked_list),
        Case::new("storage.address.arithmetic", address_arithmetic),
        Case::new("storage.shared.explicit_layout", explicit_workgroup_layout),
        Case::new("storage.shared.zero_initialized", zero_initialized_shared),
        Case::new("storage.shared.all_of_it", all_shared_memory),
    ]
}
