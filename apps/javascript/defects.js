// Shaders with a defect that the checker must find. Each is named after the kind of its finding.

export async function data_race(gpu) {
  const code = `
    @group(0) @binding(0) var<storage, read_write> results: array<u32>;
    var<workgroup> shared_values: array<u32, 64>;
    @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {
      shared_values[i] = i;
      results[i] = shared_values[63 - i];
    }`;
  const results = gpu.buffer(64 * 4);
  gpu.dispatch(code, [results], [1]);
  await gpu.read(results, Uint32Array);
}
