//! Memory of the host program that a device has imported.
//!
//! The pages here end at one that cannot be read, so a driver that reads past them crashes.

use std::ffi::c_void;

use ash::vk;

use super::super::{STORAGE, named};
use super::{SharedBuffer, without_findings};
use crate::cases::image::objects::{Bound, run};
use crate::harness::{
    Case, Gpu, GpuOptions, Kernel, Outcome, ensure_eq, ensure_same, noise, system,
};

const HOST: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

/// A multiple of every size of page.
const SIZE: usize = 1 << 16;
const WORDS: usize = SIZE / 4;

/// [`SIZE`] bytes that hold `noise`, and as many after them that cannot be read. They are never
/// unmapped, since their import is freed after the case.
unsafe fn pages() -> Outcome<&'static mut [u32]> {
    let start = system::guarded_pages(SIZE)?;
    let words = std::slice::from_raw_parts_mut(start.cast(), WORDS);
    words.copy_from_slice(&noise(WORDS));
    Ok(words)
}

unsafe fn allocate(
    gpu: &Gpu,
    info: vk::MemoryAllocateInfo<'_>,
    pointer: *mut c_void,
) -> Result<vk::DeviceMemory, vk::Result> {
    let mut import = vk::ImportMemoryHostPointerInfoEXT::default()
        .handle_type(HOST)
        .host_pointer(pointer);
    gpu.device
        .allocate_memory(&info.push_next(&mut import), None)
}

unsafe fn import(gpu: &Gpu, words: &mut [u32]) -> Outcome<SharedBuffer> {
    gpu.require("VK_EXT_external_memory_host")?;
    SharedBuffer::new(gpu, SIZE as u64, HOST, |info| {
        Ok(allocate(gpu, info, words.as_mut_ptr().cast())?)
    })
}

/// A way to read `src`, which reaches its last bytes.
struct Pattern {
    /// Gives `dst[gid]`. `N` is the number of words, and `bytes` and `quads` alias `src`.
    glsl: &'static str,
    on_host: fn(&[u32], usize) -> u32,
}

const PATTERNS: [Pattern; 7] = [
    Pattern {
        glsl: "x = src[gid];",
        on_host: |src, gid| src[gid],
    },
    Pattern {
        glsl: "x = src[N - 1 - gid / 3];",
        on_host: |src, gid| src[WORDS - 1 - gid / 3],
    },
    Pattern {
        glsl: "x = src[N - 1 - src[gid] % 50] + src[N - 1];",
        on_host: |src, gid| src[WORDS - 1 - src[gid] as usize % 50].wrapping_add(src[WORDS - 1]),
    },
    Pattern {
        glsl: "x = uint(bytes[3 * N + gid]) + uint(bytes[4 * N - 1]);",
        on_host: |src, gid| {
            let bytes: &[u8] = bytemuck::cast_slice(src);
            u32::from(bytes[3 * WORDS + gid]) + u32::from(bytes[SIZE - 1])
        },
    },
    Pattern {
        glsl: "uvec4 q = quads[gid * 7 % (N / 4)]; x = q.x ^ q.y ^ q.z ^ q.w;",
        on_host: |src, gid| {
            let quad = &src[gid * 7 % (WORDS / 4) * 4..][..4];
            quad.iter().fold(0, |all, word| all ^ word)
        },
    },
    // Each invocation walks a run of its own.
    Pattern {
        glsl: "for (uint i = N - 1 - src[gid] % 64; i < N; i++) x += src[i];",
        on_host: |src, gid| {
            let run = &src[WORDS - 1 - src[gid] as usize % 64..];
            run.iter().fold(0, |sum, word| sum.wrapping_add(*word))
        },
    },
    // Half of the accesses are out of bounds.
    Pattern {
        glsl: "x = src[N - 40 + src[gid] % 80];",
        on_host: |src, gid| {
            let index = WORDS - 40 + src[gid] as usize % 80;
            src.get(index).copied().unwrap_or(0)
        },
    },
];

unsafe fn read_with(gpu: &Gpu, patterns: &[Pattern]) -> Outcome {
    let words = pages()?;
    let src = import(gpu, words)?;
    let dst = gpu.buffer(&vec![0u32; WORDS])?;
    for Pattern { glsl, on_host } in patterns {
        let source = format!(
            "layout(binding = 0) readonly buffer Bytes {{ uint8_t bytes[]; }};
            layout(binding = 0) readonly buffer Quads {{ uvec4 quads[]; }};
            const uint N = {WORDS};
            void main() {{ uint x = 0; {glsl} dst[gid] = x; }}"
        );
        let kernel = Kernel::glsl(64, &source)?.groups(WORDS as u32 / 64);
        kernel.dispatch(gpu, &[(STORAGE, src.whole()), (STORAGE, dst.whole())])?;
        let expected: Vec<_> = (0..WORDS).map(|gid| on_host(words, gid)).collect();
        ensure_same(&dst.read::<u32>(), &expected)?;
    }
    Ok(())
}

unsafe fn is_read_to_its_end(gpu: &Gpu) -> Outcome {
    gpu.with_options(&GpuOptions::ROBUST, |gpu| read_with(gpu, &PATTERNS))
}

unsafe fn is_written_to_its_end(gpu: &Gpu) -> Outcome {
    let words = pages()?;
    let dst = import(gpu, words)?;
    let src = gpu.buffer(&[3u32])?;
    let source = "void main() { dst[gid] = dst[gid] * src[0] + gid; }";
    let kernel = Kernel::glsl(64, source)?.groups(WORDS as u32 / 64);
    kernel.dispatch(gpu, &[(STORAGE, src.whole()), (STORAGE, dst.whole())])?;
    let before = (0..).zip(noise(WORDS));
    let expected = before.map(|(gid, word)| word.wrapping_mul(3).wrapping_add(gid));
    ensure_same(words, &expected.collect::<Vec<_>>())
}

unsafe fn holds_texels_to_its_end(gpu: &Gpu) -> Outcome {
    const COUNT: usize = 256;
    let words = pages()?;
    let info = vk::BufferViewCreateInfo::default()
        .buffer(import(gpu, words)?.handle)
        .format(vk::Format::R8_UINT)
        .offset((SIZE - COUNT) as u64)
        .range(vk::WHOLE_SIZE);
    let view = gpu.device.create_buffer_view(&info, None)?;
    let view = gpu.own(view, ash::Device::destroy_buffer_view);
    let source = "layout(binding = 2) uniform usamplerBuffer texels;
        void main() { dst[gid] = texelFetch(texels, int(gid)).x; }";
    let kernel = Kernel::glsl(64, source)?.groups(COUNT as u32 / 64);
    let bound = Bound::Texels(vk::DescriptorType::UNIFORM_TEXEL_BUFFER, view);
    let bytes = &bytemuck::cast_slice::<_, u8>(words)[SIZE - COUNT..];
    let expected: Vec<_> = bytes.iter().copied().map(u32::from).collect();
    ensure_same(&run(gpu, &kernel, &[bound], COUNT)?, &expected)
}

unsafe fn must_be_mapped_and_aligned(gpu: &Gpu) -> Outcome {
    let start = system::pages_before_a_hole(SIZE)?;
    for (pointer, size) in [
        (std::ptr::null_mut(), SIZE),
        (start.byte_add(4), SIZE / 2),
        (start, 2 * SIZE),
    ] {
        let info = vk::MemoryAllocateInfo::default().allocation_size(size as u64);
        let invalid = vk::Result::ERROR_INVALID_EXTERNAL_HANDLE;
        ensure_eq!(allocate(gpu, info, pointer).err(), Some(invalid));
    }
    Ok(())
}

unsafe fn all_uses(gpu: &Gpu) -> Outcome {
    is_read_to_its_end(gpu)?;
    is_written_to_its_end(gpu)?;
    holds_texels_to_its_end(gpu)
}

/// The host has written the bytes, though it never mapped them.
unsafe fn counts_as_initialised(gpu: &Gpu) -> Outcome {
    read_with(gpu, &PATTERNS[..1])?;
    is_written_to_its_end(gpu)
}

pub fn cases() -> Vec<Case> {
    let mut cases = named!("api.sharing.host_memory":
        is_read_to_its_end,
        is_written_to_its_end,
        holds_texels_to_its_end,
    );
    let case = |name, body| Case::raw(format!("api.sharing.host_memory.{name}"), body);
    cases.extend([
        case("interpreted", all_uses).with_setting("HORNITO_ENGINE", "interpreter"),
        case("compiled", all_uses).with_setting("HORNITO_ENGINE", "native"),
        case("unoptimised", all_uses).with_setting("HORNITO_OPTIMIZE", "off"),
        without_findings(case("counts_as_initialised", counts_as_initialised)),
        case("must_be_mapped_and_aligned", must_be_mapped_and_aligned)
            .invalid_usage()
            .isolated(),
    ]);
    cases
}
