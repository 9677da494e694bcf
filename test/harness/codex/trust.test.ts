import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { expect, test } from "vitest";
import { HANDSHAKE } from "../../../src/harness/codex/dialect.ts";
import { commit, fileWorld, missing, type Step, shell, until } from "../../support/index.ts";
import type { Project } from "../../support/project.ts";
import { MCP_SERVER } from "../mcp-server.ts";

const world = await fileWorld({ harnesses: ["codex"] });
const home = world.folder(world.home);
const CONFIG = ".codex/config.toml";

/** Has one MCP server, which adds a byte to this file each time that it starts. */
const projectConfig = (starts: string) => `[mcp_servers.shared]
command = "sh"
args = ${JSON.stringify(["-c", 'printf x >>"$0"; exec "$@"', starts, MCP_SERVER.command, ...MCP_SERVER.args])}
required = true
`;

async function run(project: Project, steps: Step[] = []) {
  const script = world.model.script([...steps, commit({ "b.txt": "b\n" })]);
  const { id } = await project.json("dispatch", script.marker);
  const [task] = (await project.json("wait", id)).tasks;
  expect(task.status, JSON.stringify(task)).toBe("done");
  return { task, script };
}

/** A world trusts each new project. This changes that, or with no level, forgets the decision. */
function decide(project: Project, level?: string) {
  const header = `[projects.${JSON.stringify(project.path)}]\n`;
  const text = home
    .read(CONFIG)
    .replace(`${header}trust_level = "trusted"\n`, level ? `${header}trust_level = "${level}"\n` : "");
  home.write({ [CONFIG]: text });
}

/** Does what the person does by approving the project's hooks in Codex's UI. */
async function trustHooks(project: Project) {
  const codex = spawn("codex", ["app-server"], {
    cwd: project.path,
    env: world.env,
    stdio: ["pipe", "pipe", "ignore"],
  });
  const request = { id: "hooks", method: "hooks/list", params: { cwds: [project.path] } };
  codex.stdin.write([...HANDSHAKE, request].map((line) => `${JSON.stringify(line)}\n`).join(""));
  for await (const line of createInterface({ input: codex.stdout })) {
    const { id, result } = JSON.parse(line);
    if (id !== "hooks") continue;
    const [{ key, currentHash }] = result.data[0].hooks;
    home.write({ [CONFIG]: `${home.read(CONFIG)}\n[hooks.state."${key}"]\ntrusted_hash = "${currentHash}"\n` });
    codex.stdin.end();
  }
}

test.each(["trusted", "untrusted", undefined])(
  "a project's MCP servers load only if it is trusted: %s",
  async (level) => {
    const started = `${world.root}/started-${level}`;
    const config = projectConfig(started);
    const project = await world.project({ folder: `app.${level}`, files: { [CONFIG]: config } });
    decide(project, level);
    const before = home.read(CONFIG);
    const starts = async () => (await world.run("cat", [started])).stdout.length;

    const { task } = await run(project);
    expect(await starts()).toBe(level === "trusted" ? 1 : 0);

    await until(() => !world.processes().some(({ command }) => /codex app-server/.test(command)));
    await project.json("prompt", task.id, "Again");
    await project.json("wait", task.id);
    expect(await starts()).toBe(level === "trusted" ? 2 : 0);
    expect(home.read(CONFIG)).toBe(before);
  },
);

test("a project's hook runs once the person has trusted it, and not after it has changed", async () => {
  const hooks = (word: string) => ({
    ".codex/hooks.json": JSON.stringify({
      hooks: { PreToolUse: [{ hooks: [{ type: "command", command: `touch ${world.root}/hook-${word}` }] }] },
    }),
  });
  const project = await world.project({ files: hooks("first") });
  const ran = (word: string) => world.folder(world.root).has(`hook-${word}`);
  await run(project);
  expect(ran("first")).toBe(false);

  await trustHooks(project);
  const { script } = await run(project, [shell("git push")]);
  expect(ran("first")).toBe(true);
  expect((await script.request(1)).latest).toContain("your role may not run: git push");

  await project.commit(hooks("second"));
  await run(project);
  expect(ran("second")).toBe(false);
});

test.skipIf(missing("tmux")).each(["trusted", undefined])("attach has the checkout's trust: %s", async (level) => {
  const project = await world.project({ files: { [CONFIG]: projectConfig("/dev/null") } });
  decide(project, level);
  const { task, script } = await run(project);
  const pane = await world.tmux.open(`vx attach ${task.id}`, { cwd: project.path });
  await pane.shows(level ? script.marker : /trust/i);
  if (level) expect(await pane.screen()).not.toMatch(/trust/i);
  expect(home.read(CONFIG)).not.toContain(task.camp.path);
  await pane.close();
});

test("the sandbox lets a command write in the camp and its git folder, and nowhere else", async () => {
  const project = await world.project();
  const mirror = '"$(cat .git/objects/info/alternates)"';
  const outside = [mirror, `${mirror}/..`, "..", project.path, `${project.path}/.git`, "$HOME"];
  const attempt = `for folder in . .git ${outside.join(" ")}; do
    test -d "$folder" && if touch "$folder/probe" 2>/dev/null; then echo verdict=wrote; else echo verdict=refused; fi
  done`;
  const { script } = await run(project, [shell(attempt)]);
  const verdicts = (await script.request(1)).latest.match(/(?<=verdict=)\w+/g);
  expect(verdicts).toEqual(["wrote", "wrote", ...outside.map(() => "refused")]);
});
