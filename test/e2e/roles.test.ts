import { describe, expect, test } from "vitest";
import { commit, fileWorld, read, say, shell, write } from "../support/index.ts";

const HARNESSES = ["opencode", "claude", "codex", "pi"] as const;
const world = await fileWorld({ harnesses: [...HARNESSES] });
const project = await world.project({
  init: true,
  config: {
    harness: "opencode",
    camp: { spares: 0 },
    profiles: { quick: { models: ["opencode:mock/m2#high"], skills: ["sql"] } },
  },
  files: {
    "a.txt": "original\n",
    ".claude/skills/sql/SKILL.md": "---\nname: sql\ndescription: House rules for queries\n---\nNever select star.\n",
    ".vx/roles/dba.md":
      "---\r\nextends: oracle\r\ndescription: Judges schemas\r\nmodels: mock/m2\r\n---\r\nMind the locks.\r\n",
  },
});

async function settle(steps, ...flags) {
  const script = world.model.script(steps);
  const { json: task, text } = await project.vx("dispatch", `Do it ${script.marker}`, "--wait", "--json", ...flags);
  expect(task.camp, text).toBeTruthy();
  return { task, script, camp: world.folder(task.camp.path), request: script.requests[0] };
}

const ABILITIES = {
  edit: /^(write|edit|patch|apply_patch|notebookedit)$/i,
  shell: /^(shell|bash)$/i,
  search: /^(grep|glob)$/i,
  web: /^web_?(fetch|search)$/i,
  delegate: /^(subagent|task|agent)$/i,
};
const abilities = ({ tools }) =>
  Object.keys(ABILITIES).filter((ability) => tools.some((name) => ABILITIES[ability].test(name)));

describe.each(["opencode", "claude"])("on %s, the request shows the role's prompt, model and tools", (harness) => {
  const ROLES = [
    ["engineer", "an engineer with one task", "sonnet", "edit shell search web delegate"],
    ["oracle", "Give one recommendation", "opus", "search"],
    ["librarian", "did not write", "haiku", "search web"],
    ["explorer", "You find things", "haiku", "search"],
    ["looker", "given a file and a goal", "sonnet", ""],
    ["architect", "You plan work", "opus", "edit search"],
    ["analyst", "make a plan fail", "opus", "search"],
    ["critic", "You judge one thing", "opus", "search"],
    ["auditor", "PASS only if", "sonnet", "shell search"],
    ["specialist", "Work has stalled", "claude", "search"],
    ["reviewer", "You review a change", "opus", "search"],
  ];
  test.concurrent.for(ROLES)("%s", async ([role, words, family, may], { expect }) => {
    const steps = role === "engineer" ? [commit({ "b.txt": "b\n" }), say("Added.")] : [say("Report.")];
    const { task, request } = await settle(
      steps,
      "--harness",
      harness,
      ...(role === "engineer" ? [] : ["--role", role]),
    );
    expect(task).toMatchObject({ status: "done", role, kind: role === "engineer" ? "mission" : "scout" });
    expect(request.system).toContain(words);
    expect(request.system).toContain("Ponytail (full)");
    expect(request.model).toContain(harness === "claude" ? family : "m1");
    expect(abilities(request).join(" ")).toBe(may);
  });
});

describe.each(HARNESSES)("on %s, a model that disobeys", (harness) => {
  test.concurrent("cannot write as a read-only role", async ({ expect }) => {
    const steps = [
      write("a.txt", "changed"),
      shell("touch b.txt"),
      commit({ "c.txt": "c" }),
      read("a.txt"),
      say("Advice."),
    ];
    const { task, camp, script } = await settle(steps, "--harness", harness, "--role", "oracle");
    expect(task).toMatchObject({ status: "done", result: "Advice." });
    expect(script.requests.at(-1).latest).toContain("original");
    expect(await camp.git("status", "--porcelain", "--ignored")).toBe("");
    expect(await camp.git("rev-parse", "HEAD")).toBe(task.camp.baseCommit);
  });

  // Codex's file tool is a patch, and its shell is no way to write for a role that has none.
  const put = (path: string, text: string) =>
    harness === "codex"
      ? shell(`apply_patch <<'END'\n*** Begin Patch\n*** Add File: ${path}\n+${text}\n*** End Patch\nEND`)
      : write(path, `${text}\n`);

  test.concurrent("cannot write outside the architect's paths", async ({ expect }) => {
    const strays = ["a.txt", ".vx/config.yaml", ".vx/plans/../../b.txt", `${project.path}/.vx/plans/c.md`];
    const steps = [...strays.map((path) => put(path, "stray")), shell("touch d.txt")];
    const script = world.model.script([...steps, put(".vx/plans/x/plan.md", "Plan"), say("Planned.")]);
    const flags = ["--harness", harness, "--role", "architect", "--wait", "--json"];
    const { json: task } = await project.vx("dispatch", `Plan ${script.marker}`, ...flags);
    const camp = world.folder(task.camp.path);
    expect(task.status).toBe("done");
    expect(camp.read(".vx/plans/x/plan.md")).toBe("Plan\n");
    expect(await camp.git("status", "--porcelain", "-uall", "--ignored")).toMatch(/^.. \.vx\/plans\/x\/plan\.md$/);
    expect(project.has(".vx/plans/c.md")).toBe(false);
  });
});

test("a scout with no role is read-only, and what an auditor leaves is thrown away", async () => {
  const scout = await settle([write("a.txt", "changed"), say("Seen.")], "--kind", "scout");
  expect([scout.task.kind, scout.camp.read("a.txt")]).toEqual(["scout", "original\n"]);
  const auditor = await settle([shell("touch built"), say("PASS")], "--role", "auditor");
  expect([auditor.task.status, auditor.camp.has("built")]).toEqual(["done", true]);
  expect((await project.json("strike", auditor.task.id)).status).toBe("struck");
});

test("a custom role and a profile bring their prompt, model and skills, and the task says why", async () => {
  const custom = await settle([say("Fine.")], "--role", "dba");
  expect(custom.request.system).toMatch(/one recommendation.*Mind the locks\./s);
  expect(custom.task).toMatchObject({ kind: "scout", model: "mock/m2", why: "roles.dba.models, roles layer" });
  const quick = await settle([say("Fine.")], "--role", "explorer", "--profile", "quick");
  expect(quick.request.system).toContain("Never select star.");
  expect(quick.request.body).toMatchObject({ model: "m2", reasoning_effort: "high" });
});

test("a primary role follows the commander's model, and the others do not", async () => {
  const soldiers = [world.model.script([commit({ "b.txt": "b" })]), world.model.script([commit({ "c.txt": "c" })])];
  project.write({ ".git/first": soldiers[0].marker, ".git/second": soldiers[1].marker });
  const commander = world.model.script([
    shell("vx dispatch --role deep-worker --file .git/first && vx dispatch --file .git/second"),
  ]);
  const session = await world.opencode.api("POST", "/session", {
    title: "commander",
    location: { directory: project.path },
    model: { providerID: "mock", id: "m2" },
  });
  await world.opencode.api("POST", `/session/${session.id}/prompt`, { text: commander.marker });
  const [primary, other] = await Promise.all(soldiers.map((soldier) => soldier.request()));
  expect([primary.model, other.model]).toEqual(["m2", "m1"]);
  expect(primary.system).toContain("a goal, not steps");
});

test("temperature reaches the model where the harness has a way", async () => {
  const { request } = await settle([say("Gaps.")], "--role", "analyst", "--harness", "pi");
  expect(request.body.temperature).toBe(0.3);
});

test("a rule that asks blocks the task until it is decided", async () => {
  const env = { VX_CONFIG_CONTENT: 'permissions: { shell: { "rm *": ask } }' };
  const { task, camp } = await settle([shell("ls && rm a.txt && git commit -qam Remove"), say("Removed.")], { env });
  expect(task).toMatchObject({ status: "blocked", question: { kind: "permission" } });
  expect(camp.has("a.txt")).toBe(true);
  await project.json("decide", task.id, "allow");
  expect((await project.json("wait", task.id)).tasks[0].status).toBe("done");
});

test("the guide lists what is really available", async () => {
  const { stdout } = await project.vx("roles");
  expect(stdout).toMatch(/\| oracle \(scout\).*two failed fixes/);
  expect(stdout).toContain("| dba (scout, custom) | Judges schemas");
  expect(stdout).toContain("Not available: deep-worker");
  expect(stdout).toMatch(/- quick: .*\(opencode:mock\/m2#high\); loads sql/);
  expect(stdout).toContain("- sql: House rules for queries");
  expect(stdout).toContain("temperature on opencode");
  const { roles } = await project.json("models", "--harness", "claude");
  expect(roles.find(({ name }) => name === "engineer")).toMatchObject({
    model: "claude:sonnet",
    why: "the built-in chain of engineer",
  });
});

test.each([
  [["--role", "orcle"], "unknown_role", '"oracle"'],
  [["--profile", "fast"], "unknown_profile", "visual-engineering"],
  [["--skill", "sqll"], "unknown_skill", '"sql"'],
  [["--model", "mock/m9"], "unknown_model", "mock/m2"],
  [["--role", "oracle", "--kind", "mission"], "conflicting_flags", "engineer"],
  [["--role", "commander"], "role_unavailable", "vx roles"],
])("dispatch %j is refused", async (flags, code, hint) => {
  const { json } = await project.vx("dispatch", "Do it", "--json", ...flags);
  expect(json.error).toMatchObject({ code, hint: expect.stringContaining(hint) });
});
