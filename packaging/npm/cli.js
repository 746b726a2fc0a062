#!/usr/bin/env node
// `npx hornito`: runs the real command, passes signals on to it, and ends as it ends.

"use strict";

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const { command, cannotStart } = require("./binary.js");

const IS_WINDOWS = process.platform === "win32";
/** @type {NodeJS.Signals[]} */
const FROM_KEYBOARD = IS_WINDOWS ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGQUIT"];
/** @type {NodeJS.Signals[]} */
const OTHERS = IS_WINDOWS ? [] : ["SIGHUP", "SIGTERM", "SIGUSR1", "SIGUSR2"];

/**
 * Whether a key's signal reaches the command without help. To pass it on would then interrupt the
 * app twice, which cuts short its cleaning up.
 *
 * @returns {boolean}
 */
function isInForeground() {
  if (IS_WINDOWS) return true;
  const status = fs.readFileSync("/proc/self/stat", "utf8");
  // The fields that follow the program's name, as in proc_pid_stat(5).
  const [, , group, , , foregroundGroup] = status.slice(status.lastIndexOf(")") + 2).split(" ");
  return group === foregroundGroup;
}

/**
 * The command's variables, under which Dawn keeps the lines of WGSL.
 *
 * @returns {NodeJS.ProcessEnv}
 */
function variables() {
  if (process.env.HORNITO_DAWN_LINES === "off") return process.env;
  const quoted = require.resolve("./dawn.js").replace(/["\\]/g, "\\$&");
  const others = process.env.NODE_OPTIONS ?? "";
  return { ...process.env, NODE_OPTIONS: `${others} --require "${quoted}"`.trimStart() };
}

/** @param {Error} error */
function fail(error) {
  console.error(`hornito: error: ${error.message}`);
  process.exit(1);
}

function main() {
  for (const signal of [...FROM_KEYBOARD, ...OTHERS]) {
    process.on(signal, () => {
      if (OTHERS.includes(signal) || !isInForeground()) child.kill(signal);
    });
  }
  const child = spawn(command(), process.argv.slice(2), { stdio: "inherit", env: variables() });
  child.on("error", (cause) => fail(cannotStart(cause)));
  child.on("exit", (code, signal) => {
    if (!signal) process.exit(code);
    // A shell stops its loop only if the signal itself ends this process.
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
    process.exit(128 + os.constants.signals[signal]);
  });
}

try {
  main();
} catch (error) {
  fail(/** @type {Error} */ (error));
}
