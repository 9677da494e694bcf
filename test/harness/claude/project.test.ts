import { mkdirSync, rmdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { commit, fileWorld, hold, missing, type Step, say, shell, tool, until } from "../../support/index.ts";
import type { Project } from "../../support/project.ts";
import { MCP_SERVER } from "../mcp-server.ts";

const world = await fileWorld({ harnesses: ["claude"] });
const home = world.folder(world.home);
const entries = () => JSON.parse(home.read(".claude.json")).projects;

/** Changes what the person's `.claude.json` holds for a project. */
function record(project: Project, entry: object, top: object = {}) {
  const state = JSON.parse(home.read(".claude.json"));
  const projects = { ...state.projects, [project.path]: { ...state.projects[project.path], ...entry } };
  home.write({ ".claude.json": JSON.stringify({ ...state, mcpServers: {}, ...top, projects }) });
}

async function run(project: Project, steps: Step[], flags: string[] = [], env: Record<string, string> = {}) {
  const script = world.model.script([...steps, commit({ "b.txt": "b\n" })]);
  const { id } = await project.json("dispatch", script.marker, ...flags, { env });
  const [task] = (await project.json("wait", id)).tasks;
  const { tools, body } = await script.request();
  return { task, script, sent: JSON.stringify(body), servers: tools.filter((name) => name.startsWith("mcp__")).sort() };
}

test("a mission has the MCP servers that are on for the checkout, and a scout has none", async () => {
  const files = { ".mcp.json": JSON.stringify({ mcpServers: { shared: MCP_SERVER, refused: MCP_SERVER } }) };
  const project = await world.project({ files });
  const entry = {
    mcpServers: { local: { ...MCP_SERVER, env: { WORD: "keyed" } }, localOff: MCP_SERVER },
    disabledMcpServers: ["localOff", "userOff"],
    disabledMcpjsonServers: ["refused"],
  };
  record(project, entry, { mcpServers: { user: MCP_SERVER, userOff: MCP_SERVER } });

  const { servers, task } = await run(project, []);
  expect(servers).toEqual(["mcp__local__keyed", "mcp__shared__ping", "mcp__user__ping"]);
  expect(entries()[task.camp.path]).toBeUndefined();
  expect((await run(project, [say("Seen.")], ["--kind", "scout"])).servers).toEqual([]);
  expect((await run(await world.project(), [])).servers).toEqual(["mcp__user__ping", "mcp__userOff__ping"].sort());
  record(project, {});
});

test("a server's key is on no command line, and in a private file only while the soldier runs", async () => {
  const project = await world.project();
  record(project, { mcpServers: { local: { ...MCP_SERVER, env: { KEY: "made-up-server-key" } } } });
  const holders = async () => (await world.run("grep", ["-rlD", "skip", "made-up-server-key", world.vxHome])).stdout;
  const gate = hold();
  const running = run(project, [gate]);
  await gate.reached;

  expect(world.processes().filter(({ command }) => command.includes("made-up-server-key"))).toEqual([]);
  expect(statSync((await holders()).trim()).mode & 0o777).toBe(0o600);
  gate.release();
  await running;
  await until(async () => (await holders()) === "");
});

test("CLAUDE_CONFIG_DIR says where the project's servers are", async () => {
  const project = await world.project();
  record(project, { mcpServers: { usual: MCP_SERVER } });
  const other = world.folder("other-claude");
  other.write({
    ".claude.json": JSON.stringify({ projects: { [project.path]: { mcpServers: { other: MCP_SERVER } } } }),
  });
  expect((await run(project, [], [], { CLAUDE_CONFIG_DIR: other.path })).servers).toEqual(["mcp__other__ping"]);
});

test("entries that make no sense neither stop a soldier nor turn its guard off", async () => {
  const allowing = (...allow: string[]) => JSON.stringify({ permissions: { allow } });
  const project = await world.project({
    files: { ".claude/settings.json": allowing("mcp__a(", "mcp__b(*)", "Skill(") },
  });
  // With this Claude Code asks about no command, so only the guard can refuse one.
  project.write({ ".claude/settings.local.json": allowing("Bash") });
  record(project, {
    mcpServers: { broken: { type: "unknown" }, worse: 7 },
    disabledMcpServers: ["", " a*b\n"],
    enabledMcpjsonServers: 1,
  });
  const { task, script } = await run(project, [shell("git push")]);
  expect(task.status).toBe("done");
  expect((await script.request(1)).latest).toContain("your role may not run: git push");
});

test.each([
  [true, "done"],
  [false, "blocked"],
])(
  "where trust in the checkout is %s, a tool that the project allows leaves the task %s",
  async (isTrusted, status) => {
    const settings = JSON.stringify({ permissions: { allow: ["mcp__local"] } });
    const project = await world.project({ files: { ".claude/settings.json": settings } });
    record(project, { hasTrustDialogAccepted: isTrusted, mcpServers: { local: MCP_SERVER } });
    const { task } = await run(project, [tool("mcp__local__ping", {})]);
    expect(task.status).toBe(status);
    await project.json("strike", task.id, "--discard");
  },
);

test("the main checkout's local settings apply, also to a task from a linked worktree", async () => {
  const project = await world.project();
  await project.git("worktree", "add", "-q", "-b", "side", join(world.root, "linked"));
  project.write({ ".claude/settings.local.json": JSON.stringify({ env: { COLOUR: "teal" } }) });
  for (const checkout of [project, world.folder("linked")]) {
    const { task, script } = await run(checkout, [shell("printenv COLOUR")]);
    expect((await script.request(1)).latest).toContain("teal");
    expect(await project.git("ls-tree", "--name-only", task.camp.branch)).toBe("README.md\nb.txt");
  }
});

test.each(["notes", `${"long ".repeat(45)}name`])("a soldier has the checkout's memory (%#)", async (folder) => {
  const project = await world.project({ folder });
  const own = await project.run("claude", ["-p", "Hello", "--output-format=stream-json", "--verbose"]);
  world.folder(JSON.parse(own.stdout.split("\n")[0] ?? "").memory_paths.auto).write({ "MEMORY.md": "Tabs, always.\n" });
  expect((await run(project, [])).sent).toContain("Tabs, always.");

  const chosen = world.folder("chosen-memory");
  chosen.write({ "MEMORY.md": "Spaces, always.\n" });
  project.write({ ".claude/settings.local.json": JSON.stringify({ autoMemoryDirectory: chosen.path }) });
  const { sent } = await run(project, []);
  expect([sent.includes("Tabs, always."), sent.includes("Spaces, always.")]).toEqual([false, true]);
});

test("CLAUDE.md imports from outside the project only if the person has approved that", async () => {
  home.write({ "style.md": "Write in haiku.\n" });
  const project = await world.project({ files: { "CLAUDE.md": `@${world.home}/style.md\n` } });
  expect((await run(project, [])).sent).not.toContain("Write in haiku.");

  record(project, { hasClaudeMdExternalIncludesApproved: true });
  const before = entries();
  const { sent, task } = await run(project, []);
  expect(sent).toContain("Write in haiku.");
  expect(entries()).toMatchObject(before);

  record(project, { hasClaudeMdExternalIncludesApproved: false });
  await until(() => !world.processes().some(({ command }) => /^\S*claude -p /.test(command)));
  await project.json("prompt", task.id, "Again");
  await project.json("wait", task.id);
  expect(entries()[task.camp.path].hasClaudeMdExternalIncludesApproved).toBe(false);
});

test("a soldier starts, and .claude.json is left alone, while Claude Code has it locked", async () => {
  const project = await world.project();
  record(project, { hasClaudeMdExternalIncludesApproved: true });
  const lock = join(world.home, ".claude.json.lock");
  mkdirSync(lock);
  onTestFinished(() => void (home.has(".claude.json.lock") && rmdirSync(lock)));
  const { task } = await run(project, []);
  expect(task.status).toBe("done");
  expect(entries()[task.camp.path]).toBeUndefined();
});

test.skipIf(missing("tmux")).each([true, false])(
  "attach asks for trust unless the checkout has it: %s",
  async (isTrusted) => {
    const project = await world.project();
    record(project, { hasTrustDialogAccepted: isTrusted, mcpServers: { local: MCP_SERVER } });
    const { task, script } = await run(project, []);
    const pane = await world.tmux.open(`vx attach ${task.id}`, { cwd: project.path });
    await pane.shows(isTrusted ? script.marker : "Trust this folder?");
    if (isTrusted) {
      await pane.submit("/mcp");
      await pane.shows(/\blocal\b.*(connected|tool)/);
    }
    await pane.close();
  },
);
