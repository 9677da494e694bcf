import { spawn } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { fileWorld, missing, say } from "../support/index.ts";

const world = await fileWorld({ harnesses: ["opencode"] });
const project = await world.project({ init: true });
await world.opencode.start();

type Env = Record<string, string>;

const scout = () => `dispatch ${world.model.script([say("A report.")]).marker} --kind scout --model opencode:mock/m1`;
const taskIn = (output: string) => /"id": ?"(\w+)"/.exec(output)?.[1] as string;

/** Runs commands in a script that is the child of a program with a harness's name. */
function below(harness: string, commands: string, env: Env = {}) {
  const parent = `exec -a ${harness} bash -c 'export \${OWN:+$OWN=$$} A=1; sh -c "$0; true"; true' "$0"`;
  return project.run("bash", ["-c", parent, commands], { env });
}

test.each([
  ["Claude Code's", { CLAUDECODE: "1", CLAUDE_CODE_SESSION_ID: "c1", CLAUDE_PID: `${process.pid}` }],
  ["Pi's", { PI_SESSION_ID: "p1", CLAUDE_CODE_SESSION_ATTENDED: "0" }],
  ["Codex's", { CODEX_THREAD_ID: "t1" }],
  ["no", {}],
])("`await` gives a script with %s variables its own wake, once", async (_, env) => {
  const { id } = await project.json(...scout().split(" "), "--wait", { env });
  const other = { env: { PI_SESSION_ID: "bystander" } };
  expect(await project.json("sentinel", "drain", other)).toEqual({ wakes: [] });
  const { code, json, stderr } = await project.vx("sentinel", "await", "--json", { env });
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(`Scout ${id} is done`) });
  expect(json.wakes).toMatchObject([{ subject: id }]);
  expect(await project.json("sentinel", "drain", { env })).toEqual({ wakes: [] });
});

test.each([
  ["opencode", {}],
  ["claude", { CLAUDE_CODE_SESSION_ID: "outer", OWN: "CLAUDE_PID" }],
])("a script's OpenCode session is woken though an unrelated %s runs above it", async (harness, env) => {
  const session = await world.opencode.session(project.path);
  const script = world.model.script();
  await session.prompt(script.marker);
  const id = taskIn((await below(harness, `OPENCODE_SESSION_ID=${session.id} vx ${scout()} --json`, env)).stdout);
  await script.request(`Scout ${id} is done`);
});

test("two sessions that a script names below one Claude Code are two commanders", async () => {
  const as = (name: string) => `CLAUDE_CODE_SESSION_ID=${name} vx`;
  const commands = `${as("first")} ${scout()} --wait >/dev/null; ${as("second")} sentinel drain; ${as("first")} sentinel drain`;
  const { stdout } = await below("claude", commands, { CLAUDE_CODE_SESSION_ID: "outer2", OWN: "CLAUDE_PID" });
  expect(stdout).toMatch(/^No wakes are waiting\.\n\[vx\] Scout/);
});

test.skipIf(missing("tmux"))("a script in a pane is the commander that it names", async () => {
  const env = { PI_SESSION_ID: "in-a-pane" };
  const pane = await world.tmux.open("sh -i", { cwd: project.path });
  await pane.submit(`PI_SESSION_ID=in-a-pane vx ${scout()} --json | head -3`);
  const id = taskIn(await pane.shows(/"id": ?"\w+"/));
  expect((await project.vx("sentinel", "await", { env })).stderr).toContain(id);
});

test("`await` outlives the shell that put it in the background", async () => {
  const ended = project.run("sh", ["-c", "vx sentinel await & vx status >/dev/null"]);
  await expect.poll(() => ended.child.exitCode).toBe(0);
  const { id } = await project.json(...scout().split(" "));
  expect((await ended).stderr).toContain(`Scout ${id} is done`);
});

test("`await` ends with nothing in a headless run, and when its harness is killed", async () => {
  const headless = { CLAUDE_CODE_SESSION_ID: "headless", CLAUDE_CODE_SESSION_ATTENDED: "0" };
  expect(await project.vx("sentinel", "await", { env: headless })).toMatchObject({ code: 0, text: "" });

  const harness = spawn("cat", { env: world.env });
  onTestFinished(() => void harness.kill());
  const env = { CLAUDE_CODE_SESSION_ID: "killed", CLAUDE_PID: `${harness.pid}` };
  const waiters = [0, 1].map(() => project.vx("sentinel", "await", { env }));
  // The older one gives way, so the other is waiting by then.
  await Promise.race(waiters);
  harness.kill("SIGKILL");
  expect(await Promise.all(waiters)).toMatchObject([{ code: 0 }, { code: 0 }]);
});
