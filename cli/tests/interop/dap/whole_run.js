// Debugs a shader from launch to exit with VS Code's own test client.
// Usage: node whole_run.js HORNITO DIRECTORY
const assert = require("node:assert/strict");
const { join } = require("node:path");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

async function main(hornito, directory) {
  const client = new DebugClient(hornito, "dap", "hornito");
  client.defaultTimeout = 120_000;
  let output = "";
  client.on("output", (event) => (output += event.body.output));
  await client.start();

  const path = join(directory, "test.comp");
  const stop = async (request, reason, line) => {
    const [stack] = await Promise.all([
      client.assertStoppedLocation(reason, { path, line }),
      request(),
    ]);
    return stack.body.stackFrames;
  };
  const value = async (expression, frame) =>
    (await client.evaluateRequest({ expression, frameId: frame.id, context: "hover" })).body.result;

  let threadId;
  client.on("stopped", (event) => (threadId = event.body.threadId));
  await client.launch({ program: join(directory, "test.tcf") });
  const set = await client.setBreakpointsRequest({
    source: { path },
    breakpoints: [{ line: 10, condition: "i == 2" }],
  });
  assert.equal(set.body.breakpoints[0].verified, true);
  await stop(() => client.configurationDoneRequest(), "breakpoint", 10);

  const { threads } = (await client.threadsRequest()).body;
  assert.equal(threads.length, 4);
  assert.equal(threads.find((thread) => thread.id === threadId).name, "invocation (2,0,0)");

  let frames = await stop(() => client.stepInRequest({ threadId }), "step", 6);
  assert.deepEqual(frames.map((frame) => [frame.name, frame.line]), [["triple", 6], ["main", 10]]);
  assert.equal(await value("x", frames[0]), "2");
  await stop(() => client.stepOutRequest({ threadId }), "step", 10);
  frames = await stop(() => client.nextRequest({ threadId }), "step", 11);
  const { scopes } = (await client.scopesRequest({ frameId: frames[0].id })).body;
  const { variables } = (await client.variablesRequest(scopes[0])).body;
  assert.deepEqual(variables.map((it) => [it.name, it.value]), [["i", "2"], ["tripled", "6"]]);
  frames = await stop(() => client.stepBackRequest({ threadId }), "step", 10);
  assert.equal(await value("words[2]", frames[0]), "2");

  await client.setBreakpointsRequest({ source: { path }, breakpoints: [] });
  await stop(() => client.continueRequest({ threadId }), "exception", 12);
  const { body } = await client.exceptionInfoRequest({ threadId });
  assert.equal(body.exceptionId, "data-race");
  assert.match(body.description, /test\.comp:12: read by .*\ntest\.comp:11: written by /);

  const [exited] = await Promise.all([
    client.waitForEvent("exited"),
    client.waitForEvent("terminated"),
    client.continueRequest({ threadId }),
  ]);
  assert.equal(exited.body.exitCode, 0);
  assert.match(output, /words\[0\] = 9\n.*words\[1\] = 6\n/);
  await client.stop();
  console.log("the run is complete");
}

main(...process.argv.slice(2)).catch((error) => {
  console.error(error);
  process.exit(1);
});
