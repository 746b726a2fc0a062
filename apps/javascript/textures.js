// Cases with textures. WebGPU promises that a new texture holds zeros, and may clear one that has
// the usage RENDER_ATTACHMENT with a render pass.

import { expectClose, sample, tabulate } from "./gpu.js";

const WIDTH = 20;
const HEIGHT = 12;
const SIZE = [WIDTH, HEIGHT];
const TARGET = ["RENDER_ATTACHMENT", "COPY_SRC"];

/** The components of all texels, from those of each. */
function picture(texel, layers = 1) {
  const at = (i) =>
    texel(i % WIDTH, Math.floor(i / WIDTH) % HEIGHT, Math.floor(i / WIDTH / HEIGHT));
  return tabulate(WIDTH * HEIGHT * layers, at).flat();
}

function emptyPass(gpu, description) {
  gpu.submit((encoder) => encoder.beginRenderPass({ colorAttachments: [], ...description }).end());
}

function clearing(view, clearValue, others = {}) {
  return { view, clearValue, loadOp: "clear", storeOp: "store", ...others };
}

async function writeCorner(gpu, format, fromRgba) {
  const code = `
    @group(0) @binding(0) var picture: texture_storage_2d<${format}, write>;
    @compute @workgroup_size(4, 4) fn main(@builtin(global_invocation_id) g: vec3u) {
      textureStore(picture, g.xy, vec4(vec2f(g.xy), 7, 255) / 255);
    }`;
  const texture = gpu.texture(format, SIZE, [...TARGET, "STORAGE_BINDING"]);
  gpu.dispatch(code, [texture.createView()], [3, 2]);
  const texel = (x, y) => fromRgba(x < 12 && y < 8 ? [x, y, 7, 255] : [0, 0, 0, 0]);
  expectClose(await gpu.readTexture(texture, Uint8Array, 4), picture(texel));
}

export async function store_to_an_attachment(gpu) {
  await writeCorner(gpu, "rgba8unorm", (texel) => texel);
}

export async function store_to_bgra(gpu) {
  gpu.require("bgra8unorm-storage");
  await writeCorner(gpu, "bgra8unorm", ([r, g, b, a]) => [b, g, r, a]);
}

async function uploadPart(gpu, dimension) {
  const usages = [...TARGET, "COPY_DST"];
  const texture = gpu.texture("r32uint", [...SIZE, 3], usages, { dimension });
  const values = sample(5 * 4, 1000);
  const target = { texture, origin: [3, 2, 1] };
  gpu.device.queue.writeTexture(target, new Uint32Array(values), { bytesPerRow: 20 }, [5, 4]);
  const texel = (x, y, z) =>
    z === 1 && x >= 3 && x < 8 && y >= 2 && y < 6 ? values[(y - 2) * 5 + x - 3] : 0;
  expectClose(await gpu.readTexture(texture, Uint32Array, 1), picture(texel, 3));
}

export const partial_upload_to_a_layer = (gpu) => uploadPart(gpu, "2d");
export const partial_upload_to_a_volume = (gpu) => uploadPart(gpu, "3d");

export async function sample_mip_levels(gpu) {
  const code = `
    @group(0) @binding(0) var picture: texture_2d<f32>;
    @group(0) @binding(1) var linear: sampler;
    @group(0) @binding(2) var<storage, read_write> results: array<f32>;
    @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) level: u32) {
      results[level] = textureSampleLevel(picture, linear, vec2(0.5), f32(level)).r;
    }`;
  const usages = [...TARGET, "COPY_DST", "TEXTURE_BINDING"];
  const texture = gpu.texture("r8unorm", [4, 4], usages, { mipLevelCount: 3 });
  const texels = new Uint8Array([10, 20, 110, 220]);
  gpu.device.queue.writeTexture({ texture, mipLevel: 1 }, texels, { bytesPerRow: 2 }, [2, 2]);
  const view = texture.createView({ baseMipLevel: 2, mipLevelCount: 1 });
  emptyPass(gpu, { colorAttachments: [clearing(view, [0.2, 0, 0, 0])] });
  const sampler = gpu.device.createSampler({ minFilter: "linear", magFilter: "linear" });
  const results = gpu.buffer(12);
  gpu.dispatch(code, [texture.createView(), sampler, results], [1]);
  expectClose(await gpu.read(results, Float32Array), [0, 90 / 255, 0.2], 0.005);
}

export async function clear_load_and_discard(gpu) {
  const [kept, dropped] = [0, 1].map(() => gpu.texture("rg16sint", SIZE, TARGET));
  const views = [kept.createView(), dropped.createView()];
  emptyPass(gpu, { colorAttachments: views.map((view) => clearing(view, [-5, 600, 0, 0])) });
  emptyPass(gpu, {
    colorAttachments: [
      { view: views[0], loadOp: "load", storeOp: "store" },
      { view: views[1], loadOp: "load", storeOp: "discard" },
    ],
  });
  expectClose(await gpu.readTexture(kept, Int16Array, 2), picture(() => [-5, 600]));
  expectClose(await gpu.readTexture(dropped, Int16Array, 2), picture(() => [0, 0]));
}

export async function clear_a_slice(gpu) {
  const size = [...SIZE, 3];
  const texture = gpu.texture("r32float", size, [...TARGET, "COPY_DST"], { dimension: "3d" });
  // Neither Dawn nor wgpu zeroes the other slices rightly, if the pass is the texture's first use.
  const layout = { bytesPerRow: WIDTH * 4, rowsPerImage: HEIGHT };
  gpu.device.queue.writeTexture({ texture }, new Float32Array(picture(() => 4, 3)), layout, size);
  const slice = clearing(texture.createView(), [1.5, 0, 0, 0], { depthSlice: 2 });
  emptyPass(gpu, { colorAttachments: [slice] });
  const texel = (_x, _y, z) => (z === 2 ? 1.5 : 4);
  expectClose(await gpu.readTexture(texture, Float32Array, 1), picture(texel, 3));
}

export async function resolve(gpu) {
  const samples = gpu.texture("rgba8unorm", SIZE, ["RENDER_ATTACHMENT"], { sampleCount: 4 });
  const resolved = gpu.texture("rgba8unorm", SIZE, TARGET);
  const others = { resolveTarget: resolved.createView(), storeOp: "discard" };
  emptyPass(gpu, { colorAttachments: [clearing(samples.createView(), [0.2, 0.4, 0, 1], others)] });
  expectClose(await gpu.readTexture(resolved, Uint8Array, 4), picture(() => [51, 102, 0, 255]));
}

export async function clear_depth_and_stencil(gpu) {
  const code = `
    @group(0) @binding(0) var depths: texture_depth_2d;
    @group(0) @binding(1) var<storage, read_write> result: f32;
    @compute @workgroup_size(1) fn main() { result = textureLoad(depths, vec2(19, 11), 0); }`;
  const texture = gpu.texture("depth24plus-stencil8", SIZE, [...TARGET, "TEXTURE_BINDING"]);
  const depth = { depthLoadOp: "clear", depthStoreOp: "store", depthClearValue: 0.25 };
  const stencil = { stencilLoadOp: "clear", stencilStoreOp: "store", stencilClearValue: 9 };
  const view = texture.createView();
  emptyPass(gpu, { depthStencilAttachment: { view, ...depth, ...stencil } });
  emptyPass(gpu, { depthStencilAttachment: { view, depthReadOnly: true, stencilReadOnly: true } });
  const result = gpu.buffer(4);
  gpu.dispatch(code, [texture.createView({ aspect: "depth-only" }), result], [1]);
  expectClose(await gpu.read(result, Float32Array), [0.25], 1e-6);
  expectClose(await gpu.readTexture(texture, Uint8Array, 1, "stencil-only"), picture(() => 9));
}

export async function new_multisampled_texture_is_zero(gpu) {
  const code = `
    @group(0) @binding(0) var samples: texture_multisampled_2d<f32>;
    @group(0) @binding(1) var<storage, read_write> results: array<f32>;
    @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
      results[i] = textureLoad(samples, vec2(3, 4), i).a + 1;
    }`;
  const usages = ["RENDER_ATTACHMENT", "TEXTURE_BINDING"];
  const texture = gpu.texture("rgba8unorm", SIZE, usages, { sampleCount: 4 });
  const results = gpu.buffer(16);
  gpu.dispatch(code, [texture.createView(), results], [1]);
  expectClose(await gpu.read(results, Float32Array), [1, 1, 1, 1]);
}
