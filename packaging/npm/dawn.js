// Makes Dawn keep a shader's lines and names, which it otherwise drops before the driver sees them.
//
// `npx hornito run` has every Node process of the app load this first. It does nothing until that
// process loads Dawn's addon, as the package `webgpu` does.

"use strict";

const ENABLE = "enable-dawn-features=";
const KEEP_NAMES = "disable_symbol_renaming";

/**
 * Dawn reads only the last list of features.
 *
 * @param {string[]} options
 * @returns {string[]}
 */
function withNames(options) {
  const own = options.findLast((option) => option.startsWith(ENABLE));
  return [...options, own ? `${own},${KEEP_NAMES}` : ENABLE + KEEP_NAMES];
}

/** @param {any} dawn the addon's exports */
function adapt(dawn) {
  // Deno loads this file too, and may lack the permission to read another.
  const { mark } = require("./line-marks.js");
  const { create } = dawn;
  const device = dawn.globals.GPUDevice.prototype;
  const { createShaderModule } = device;
  /** @param {string[]} options */
  dawn.create = (options) => create(Array.isArray(options) ? withNames(options) : options);
  /** @param {{ code?: unknown, label?: unknown }} descriptor */
  device.createShaderModule = function (descriptor) {
    if (typeof descriptor?.code !== "string") return createShaderModule.call(this, descriptor);
    const code = mark(descriptor.code, String(descriptor.label ?? ""));
    return createShaderModule.call(this, Object.create(descriptor, { code: { value: code } }));
  };
}

const { dlopen } = process;
process.dlopen = (/** @type {any} */ addon, ...rest) => {
  dlopen.call(process, addon, ...rest);
  if (typeof addon.exports?.create === "function" && addon.exports.globals?.GPUDevice) {
    adapt(addon.exports);
  }
};
