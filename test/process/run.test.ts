import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { identifyProcess } from "../../src/process/identity.ts";
import { runShell } from "../../src/process/run.ts";
import { fileWorld } from "../support/index.ts";

const world = await fileWorld();
const options = { cwd: world.root, env: world.env, timeout: 120_000 };
const DAEMON = `node -e 'const c = child_process.spawn("sleep", ["600"], { detached: true, stdio: "inherit" }); console.log(c.pid); c.unref()'`;

test("reports how a command ended, with both streams in order and no escape sequences", async () => {
  expect(await runShell("printf '\\033[31mout\\033[0m\\n'; echo err >&2; cat; exit 3", options)).toEqual({
    ok: false,
    ending: "exited with code 3",
    timedOut: false,
    output: "out\nerr",
  });
  expect(await runShell("true", { ...options, cwd: "/no/such/folder" })).toMatchObject({ ok: false });
});

test("arguments stay text", async () => {
  const text = `$(echo no) "it's" \`x\`; *`;
  expect((await runShell("printf %s\n", { ...options, args: [text] })).output).toBe(text);
});

test("keeps only the end of a long output, and masks secrets", async () => {
  const env = { ...world.env, NPM_TOKEN: "made-up-token" };
  const { output } = await runShell("seq 200000; echo $NPM_TOKEN", { ...options, env });
  expect(output.length).toBeLessThanOrEqual(8000);
  expect(output).toMatch(/200000\n\[NPM_TOKEN]$/);
});

test("nothing that a command started outlasts it, even in a session of its own", async () => {
  const { ok, output } = await runShell(`sleep 600 & echo $!; ${DAEMON}`, options);
  expect(ok).toBe(true);
  expect(output.split("\n").map((pid) => identifyProcess(Number(pid)))).toEqual([undefined, undefined]);
});

test("a command that runs too long fails, even if it exits with 0 when told to end", async () => {
  const result = await runShell("trap 'exit 0' TERM; sleep 600 & wait", { ...options, timeout: 100 });
  expect(result).toMatchObject({ ok: false, timedOut: true, ending: "timed out after 0.1 s" });
});

test("an abort ends a command that ignores the polite request", async () => {
  const stop = new AbortController();
  let pid = 0;
  const onLine = (line: string) => {
    pid = Number(line);
    stop.abort(new Error("enough"));
  };
  const run = runShell("trap '' TERM; echo $$; sleep 600", { ...options, signal: stop.signal, onLine });
  await expect(run).rejects.toThrow("enough");
  expect(identifyProcess(pid)).toBeUndefined();
});

test("a command does not outlast a vx that is killed", async () => {
  const file = join(world.root, "pid");
  const script = `require(${JSON.stringify(join(import.meta.dirname, "../../src/process/run.ts"))})
    .runShell("echo $$ > ${file}; kill -9 $PPID; sleep 600", ${JSON.stringify(options)});`;
  const child = spawn(process.execPath, ["--import", "tsx", "-e", script], { env: world.env });
  await new Promise((resolve) => child.once("exit", resolve));
  const pid = Number(readFileSync(file, "utf8"));
  await expect.poll(() => identifyProcess(pid)).toBeUndefined();
});
