// Runs the cases that are named in the arguments, or only describes the adapter if there are none.
// Prints one object as JSON. A wrong result or an error of WebGPU's ends the process with 1.

import { createRequire } from "node:module";
import process from "node:process";
import * as buffers from "./buffers.js";
import * as defects from "./defects.js";
import { expect, Gpu, Skip } from "./gpu.js";
import * as textures from "./textures.js";

const CASES = { ...buffers, ...textures };

function loadDawn() {
  // Unlike `import`, this looks in NODE_PATH.
  const { create, globals } = createRequire(import.meta.url)("webgpu");
  Object.assign(globalThis, globals);
  // Dawn otherwise rounds timestamps so coarsely that those of a short pass are equal.
  return create(["disable-dawn-features=timestamp_quantization"]);
}

// Dawn ends its instance once nothing refers to it.
globalThis.instance = globalThis.Deno ? navigator.gpu : loadDawn();
const adapter = await instance.requestAdapter();
expect(adapter, "WebGPU finds no adapter");
const features = [...adapter.features];
const device = await adapter.requestDevice({ requiredFeatures: features });
const skipped = [];
for (const name of process.argv.slice(2)) {
  device.pushErrorScope("validation");
  try {
    await (CASES[name] ?? defects[name])(new Gpu(adapter, device));
  } catch (error) {
    if (!(error instanceof Skip)) throw error;
    skipped.push(error.message);
  } finally {
    const error = await device.popErrorScope();
    expect(!error, `${name}: ${error?.message}`);
  }
}
device.destroy();
const name = adapter.info.description;
console.log(JSON.stringify({ name, features, cases: Object.keys(CASES), skipped }));
process.exit(0);
