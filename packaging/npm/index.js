// For programs that start the command, or choose the driver themselves. See index.d.ts.

"use strict";

const { spawnSync } = require("node:child_process");
const { command, cannotStart } = require("./binary.js");

/** @returns {string} */
function manifest() {
  const result = spawnSync(command(), ["manifest"], {
    encoding: "utf8",
    stdio: ["ignore", "pipe", "inherit"],
  });
  if (result.error) throw cannotStart(result.error);
  if (result.status !== 0) {
    throw new Error("`hornito manifest` failed; its message is on standard error");
  }
  return result.stdout.trimEnd();
}

/** @returns {Record<string, string>} */
function environment() {
  const path = manifest();
  return {
    VK_DRIVER_FILES: path,
    VK_ICD_FILENAMES: path,
    // Inherited filters would hide the driver.
    VK_LOADER_DRIVERS_SELECT: "",
    VK_LOADER_DRIVERS_DISABLE: "",
  };
}

module.exports = { command, manifest, environment };
