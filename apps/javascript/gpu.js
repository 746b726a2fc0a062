// What the WebGPU cases share. They run unchanged under Node, with Dawn, and under Deno.

/** The device does not offer an optional feature that the case needs. */
export class Skip extends Error {}

export function expect(condition, message) {
  if (!condition) throw new Error(message);
}

export function expectClose(actual, expected, tolerance = 0, what = "result") {
  expect(actual.length === expected.length, `${what}: ${actual.length} elements`);
  const wrong = [...expected].findIndex((value, i) => !(Math.abs(actual[i] - value) <= tolerance));
  expect(wrong < 0, `${what}: element ${wrong} is ${actual[wrong]}, not ${expected[wrong]}`);
}

export function tabulate(length, element) {
  return Array.from({ length }, (_, i) => element(i));
}

/** Seeded integers from 0 to below `end`. */
export function sample(length, end, seed = 1) {
  return tabulate(length, () => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * end);
  });
}

/** WebGPU aligns the rows of a texture's copy in a buffer to this many bytes. */
const ROW_ALIGNMENT = 256;

export class Gpu {
  constructor(adapter, device) {
    this.adapter = adapter;
    this.device = device;
  }

  require(feature) {
    if (!this.device.features.has(feature)) throw new Skip(`the device lacks ${feature}`);
  }

  /** A buffer with the contents of a typed array, or with that many bytes of zeros. */
  buffer(contents, otherUsage = 0) {
    const { STORAGE, UNIFORM, INDIRECT, COPY_SRC, COPY_DST } = GPUBufferUsage;
    const usage = STORAGE | UNIFORM | INDIRECT | COPY_SRC | COPY_DST | otherUsage;
    const buffer = this.device.createBuffer({ size: contents.byteLength ?? contents, usage });
    if (contents.byteLength) this.device.queue.writeBuffer(buffer, 0, contents);
    return buffer;
  }

  /** `usages` are names in `GPUTextureUsage`. */
  texture(format, size, usages, others = {}) {
    const usage = usages.reduce((all, name) => all | GPUTextureUsage[name], 0);
    return this.device.createTexture({ format, size, usage, ...others });
  }

  /** Submits the commands that `record` gives to an encoder. */
  submit(record) {
    const encoder = this.device.createCommandEncoder();
    record(encoder);
    this.device.queue.submit([encoder.finish()]);
  }

  /** Sets a shader's entry point in a compute pass, with `resources` as its bindings. */
  use(pass, code, resources, constants = {}) {
    const module = this.device.createShaderModule({ code });
    const compute = { module, entryPoint: "main", constants };
    const pipeline = this.device.createComputePipeline({ layout: "auto", compute });
    const entries = resources.map((resource, binding) => ({
      binding,
      resource: resource instanceof GPUBuffer ? { buffer: resource } : resource,
    }));
    const layout = pipeline.getBindGroupLayout(0);
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, this.device.createBindGroup({ layout, entries }));
  }

  dispatch(code, resources, workgroups, constants = {}) {
    this.submit((encoder) => {
      const pass = encoder.beginComputePass();
      this.use(pass, code, resources, constants);
      pass.dispatchWorkgroups(...workgroups);
      pass.end();
    });
  }

  /** The contents of a buffer, as a typed array of `Type`. */
  async read(buffer, Type) {
    const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
    const copy = this.device.createBuffer({ size: buffer.size, usage });
    this.submit((encoder) => encoder.copyBufferToBuffer(buffer, 0, copy, 0, buffer.size));
    await copy.mapAsync(GPUMapMode.READ);
    const contents = new Type(copy.getMappedRange().slice(0));
    copy.destroy();
    return contents;
  }

  /** The components of a texture's first level, with no gaps. A texel has `components` of `Type`. */
  async readTexture(texture, Type, components, aspect = "all") {
    const size = [texture.width, texture.height, texture.depthOrArrayLayers];
    const rowLength = texture.width * components;
    const rowBytes = rowLength * Type.BYTES_PER_ELEMENT;
    const bytesPerRow = Math.ceil(rowBytes / ROW_ALIGNMENT) * ROW_ALIGNMENT;
    const buffer = this.buffer(bytesPerRow * size[1] * size[2]);
    const target = { buffer, bytesPerRow, rowsPerImage: texture.height };
    this.submit((encoder) => encoder.copyTextureToBuffer({ texture, aspect }, target, size));
    const pitch = bytesPerRow / Type.BYTES_PER_ELEMENT;
    return (await this.read(buffer, Type)).filter((_, i) => i % pitch < rowLength);
  }
}
