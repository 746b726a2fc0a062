// Cases with buffers, queries and the optional features of WGSL.

import { expect, expectClose, sample, tabulate } from "./gpu.js";

const sum = (values) => values.reduce((total, value) => total + value, 0);

export async function shared_memory_matmul(gpu) {
  const code = `
    override size: u32;
    @group(0) @binding(0) var<storage> a: array<f32>;
    @group(0) @binding(1) var<storage> b: array<f32>;
    @group(0) @binding(2) var<storage, read_write> product: array<f32>;
    var<workgroup> tiles: array<array<vec2f, 8>, 8>;
    @compute @workgroup_size(8, 8)
    fn main(@builtin(global_invocation_id) g: vec3u, @builtin(local_invocation_id) l: vec3u) {
      var total = 0.0;
      for (var start = 0u; start < size; start += 8) {
        tiles[l.y][l.x] = vec2(a[g.y * size + start + l.x], b[(start + l.y) * size + g.x]);
        workgroupBarrier();
        for (var k = 0u; k < 8; k++) { total += tiles[l.y][k].x * tiles[k][l.x].y; }
        workgroupBarrier();
      }
      product[g.y * size + g.x] = total;
    }`;
  const size = 40;
  const [a, b] = [1, 2].map((seed) => new Float32Array(sample(size * size, 100, seed)));
  const product = gpu.buffer(a.byteLength);
  gpu.dispatch(code, [gpu.buffer(a), gpu.buffer(b), product], [5, 5], { size });
  const element = (i) =>
    sum(tabulate(size, (k) => a[i - (i % size) + k] * b[k * size + (i % size)]));
  expectClose(await gpu.read(product, Float32Array), tabulate(size * size, element));
}

/** WebGPU promises that new buffers and workgroup memory hold zeros. */
export async function atomics_start_from_zero(gpu) {
  const code = `
    @group(0) @binding(0) var<storage> keys: array<u32>;
    @group(0) @binding(1) var<storage, read_write> histogram: array<atomic<u32>>;
    var<workgroup> bins: array<atomic<u32>, 64>;
    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) g: vec3u, @builtin(local_invocation_index) l: u32) {
      atomicAdd(&bins[keys[g.x]], 1);
      workgroupBarrier();
      atomicAdd(&histogram[l], atomicLoad(&bins[l]));
    }`;
  const keys = sample(1280, 64);
  const histogram = gpu.buffer(64 * 4);
  gpu.dispatch(code, [gpu.buffer(new Uint32Array(keys)), histogram], [20]);
  const expected = tabulate(64, (bin) => keys.filter((key) => key === bin).length);
  expectClose(await gpu.read(histogram, Uint32Array), expected);
}

export async function partial_buffer_updates(gpu) {
  const values = sample(64, 1000);
  const buffer = gpu.buffer(new Uint32Array(values));
  gpu.device.queue.writeBuffer(buffer, 8, new Uint32Array([7, 8]));
  gpu.submit((encoder) => encoder.clearBuffer(buffer, 12, 16));
  values.splice(2, 5, 7, 0, 0, 0, 0);
  expectClose(await gpu.read(buffer, Uint32Array), values);
}

export async function indirect_dispatch(gpu) {
  const count = `
    @group(0) @binding(0) var<storage> keys: array<u32>;
    @group(0) @binding(1) var<storage, read_write> workgroups: array<atomic<u32>, 3>;
    @compute @workgroup_size(50) fn main(@builtin(global_invocation_id) g: vec3u) {
      if (keys[g.x] == 0) { atomicAdd(&workgroups[0], 1); }
    }`;
  const mark = `
    @group(0) @binding(0) var<storage, read_write> marks: array<u32>;
    @compute @workgroup_size(1)
    fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) all: vec3u) {
      marks[id.x] = all.x;
    }`;
  const keys = sample(200, 5);
  const workgroups = gpu.buffer(new Uint32Array([0, 1, 1]));
  const marks = gpu.buffer(200 * 4);
  gpu.submit((encoder) => {
    const pass = encoder.beginComputePass();
    gpu.use(pass, count, [gpu.buffer(new Uint32Array(keys)), workgroups]);
    pass.dispatchWorkgroups(4);
    gpu.use(pass, mark, [marks]);
    pass.dispatchWorkgroupsIndirect(workgroups, 0);
    pass.end();
  });
  const zeros = keys.filter((key) => key === 0).length;
  expectClose(await gpu.read(marks, Uint32Array), tabulate(200, (i) => (i < zeros ? zeros : 0)));
}

export async function timestamps(gpu) {
  gpu.require("timestamp-query");
  const code = `
    @group(0) @binding(0) var<storage, read_write> values: array<u32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) g: vec3u) {
      values[g.x] += g.x;
    }`;
  const values = gpu.buffer(4096 * 4);
  const querySet = gpu.device.createQuerySet({ type: "timestamp", count: 4 });
  const resolved = gpu.buffer(4 * 8, GPUBufferUsage.QUERY_RESOLVE);
  gpu.submit((encoder) => {
    for (const first of [0, 2]) {
      const pass = encoder.beginComputePass({
        timestampWrites: {
          querySet,
          beginningOfPassWriteIndex: first,
          endOfPassWriteIndex: first + 1,
        },
      });
      gpu.use(pass, code, [values]);
      pass.dispatchWorkgroups(64);
      pass.end();
    }
    encoder.resolveQuerySet(querySet, 0, 4, resolved, 0);
  });
  const times = await gpu.read(resolved, BigUint64Array);
  const isInOrder = times[0] < times[1] && times[1] <= times[2] && times[2] < times[3];
  expect(times[0] > 0 && isInOrder, `the timestamps are ${times}`);
  expectClose(await gpu.read(values, Uint32Array), tabulate(4096, (i) => 2 * i));
}

export async function subgroups(gpu) {
  gpu.require("subgroups");
  const code = `
    enable subgroups;
    @group(0) @binding(0) var<storage> values: array<u32>;
    @group(0) @binding(1) var<storage, read_write> results: array<vec4u>;
    @compute @workgroup_size(128)
    fn main(@builtin(global_invocation_id) g: vec3u, @builtin(subgroup_size) size: u32) {
      let own = values[g.x];
      results[g.x] =
        vec4(size, subgroupAdd(own), subgroupExclusiveAdd(own), subgroupShuffleXor(own, 1));
    }`;
  const values = sample(256, 1000);
  const buffer = gpu.buffer(256 * 16);
  gpu.dispatch(code, [gpu.buffer(new Uint32Array(values)), buffer], [2]);
  const results = await gpu.read(buffer, Uint32Array);
  const size = results[0];
  const { subgroupMinSize, subgroupMaxSize } = gpu.adapter.info;
  expect(size >= subgroupMinSize && size <= subgroupMaxSize, `the subgroup size is ${size}`);
  const expected = values.flatMap((_, i) => {
    const first = i - (i % size);
    const all = sum(values.slice(first, first + size));
    return [size, all, sum(values.slice(first, i)), values[i ^ 1]];
  });
  expectClose(results, expected);
}

export async function half_floats(gpu) {
  gpu.require("shader-f16");
  const code = `
    enable f16;
    @group(0) @binding(0) var<storage, read_write> halves: array<f16>;
    @group(0) @binding(1) var<storage, read_write> floats: array<f32>;
    @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) g: vec3u) {
      halves[g.x] = halves[g.x] * 2.0h;
      floats[g.x] = f32(halves[g.x] + 0.25h);
    }`;
  // These are the bits of 1 + fraction / 1024, and doubling adds one to the exponent.
  const fractions = sample(128, 512);
  const halves = gpu.buffer(new Uint16Array(fractions.map((fraction) => 0x3c00 + fraction)));
  const floats = gpu.buffer(128 * 4);
  gpu.dispatch(code, [halves, floats], [2]);
  expectClose(await gpu.read(halves, Uint16Array), fractions.map((it) => 0x4000 + it));
  expectClose(await gpu.read(floats, Float32Array), fractions.map((it) => 2.25 + it / 512));
}
