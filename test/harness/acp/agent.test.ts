import { join } from "node:path";
import { expect, test } from "vitest";
import { commit, fileWorld, say, shell, write } from "../../support/index.ts";

// Under another name, OpenCode 1.x is an agent that vx knows only through the protocol. This one asks before it acts.
const world = await fileWorld({ harnesses: ["opencode1"] });
const asking = JSON.stringify({ permission: { bash: "ask", edit: "ask" } });
world.install("agent", `OPENCODE_CONFIG_CONTENT='${asking}' exec ${join(world.bin, "opencode1")} acp`);
world.install("broken", "echo 'No licence file.' >&2; exit 3");
world.folder(world.home).write({
  ".config/vx/config.yaml": JSON.stringify({
    acp: { plain: { command: ["agent"] }, broken: { command: ["broken"] }, absent: { command: ["absent"] } },
  }),
});
const project = await world.project();

test("any agent's requests for permission are answered by the policy, and a refusal does not end its turn", async () => {
  const script = world.model.script([shell("git push"), write("b.txt", "b\n"), commit({}, "Add b"), say("Added b.")]);
  const task = await project.json("dispatch", `Add b ${script.marker}`, "--model", "plain:mock/m2", "--wait");

  expect(task).toMatchObject({ status: "done", result: "Added b.", work: { files: 1 } });
  expect(task.usage.input).toBeGreaterThan(0);
  const first = await script.request();
  expect(first.model).toBe("m2");
  expect(first.users[0]).toMatch(/^Add b .*You are a soldier/s);
  expect((await script.request(1)).latest).toContain("your role may not run: git push");
});

test("an agent that cannot be kept read-only is refused a scout", async () => {
  const result = await project.vx("dispatch", "Look", "--kind", "scout", "--harness", "plain");
  expect(result).toMatchObject({ code: 1, text: expect.stringContaining("without asking vx") });
});

test("an agent that is missing or will not start says so", async () => {
  expect((await project.vx("dispatch", "Work", "--harness", "absent")).text).toContain("no `absent` on the PATH");
  expect(await project.vx("dispatch", "Work", "--harness", "broken", "--wait")).toMatchObject({
    code: 1,
    text: expect.stringContaining("No licence file."),
  });
});
