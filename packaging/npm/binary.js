// Finds the command that was built for this system, and explains why it would not start.

"use strict";

const fs = require("node:fs");
const path = require("node:path");

/** @returns {string} */
function command() {
  const builds = path.join(__dirname, "bin");
  const system = `${process.platform}-${process.arch}`;
  const name = process.platform === "win32" ? "hornito.exe" : "hornito";
  const file = path.join(builds, system, name);
  if (!fs.existsSync(file)) {
    const others = fs.readdirSync(builds).join(", ");
    throw new Error(`this package has no Hornito for ${system}, only for ${others}`);
  }
  return file;
}

/**
 * @param {NodeJS.ErrnoException} cause
 * @returns {Error}
 */
function cannotStart(cause) {
  // The command is there, so what the kernel did not find is glibc's dynamic linker.
  const message =
    cause.code === "ENOENT"
      ? "this build needs a Linux with glibc, such as Debian, Ubuntu or Fedora. " +
        "It does not run on musl, as in Alpine."
      : `cannot start ${command()}: ${cause.code}`;
  return new Error(message, { cause });
}

module.exports = { command, cannotStart };
