// Runs the WebAssembly build of Perfetto's trace processor, which its web page runs in a worker.
//
// Usage: node trace_processor.cjs FOLDER < REQUESTS > REPLIES
// The folder has `engine_bundle.js`. Both streams are a `TraceProcessorRpcStream`.

const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

const folder = process.argv[2];

/** As much of the browser's class as the bundle needs to load its module, here from the folder. */
class XMLHttpRequest {
  /** @type {Buffer | undefined} */
  response;

  /** @param {string} _method @param {string} url */
  open(_method, url) {
    this.response = fs.readFileSync(path.join(folder, path.basename(url)));
  }

  send() {}
}

/** @type {Record<string, any>} */
const worker = { WorkerGlobalScope: class {}, XMLHttpRequest, location: { href: "file:///" } };
Object.assign(worker, { self: worker, URL, Uint8Array, TextDecoder, crypto, performance });
Object.assign(worker, { console: new console.Console(process.stderr), setTimeout });
vm.runInNewContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"), worker);

/** @type {Record<string, any>} */
const port = { postMessage: (/** @type {Uint8Array} */ reply) => process.stdout.write(reply) };
worker.onmessage({ data: port });
// The bundle finishes starting in a promise.
setImmediate(() => port.onmessage({ data: fs.readFileSync(0) }));
