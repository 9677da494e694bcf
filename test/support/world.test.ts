import { expect, test } from "vitest";
import { fileWorld, hold, read, say, shell, testWorld, write } from "./index.ts";

const world = await fileWorld({ harnesses: ["opencode", "opencode1", "claude", "codex", "pi"] });

test.each([
  ["opencode", ["run"]],
  ["opencode1", ["run"]],
  ["claude", ["--permission-mode", "acceptEdits", "--allowedTools=Bash", "-p"]],
  ["codex", ["exec", "-s", "danger-full-access"]],
  ["pi", ["-p"]],
])("one script drives %s", async (harness, args) => {
  const project = await world.project();
  const script = world.model.script([write("a.txt", "alpha"), shell("cp a.txt b.txt"), read("b.txt"), say("All set.")]);

  const result = await project.run(harness, [...args, `Do ${script.marker}`]);

  expect(result.text).toContain("All set.");
  expect(project.read("b.txt")).toBe("alpha");
  expect(await script.request(3)).toMatchObject({ dialect: harness, latest: expect.stringContaining("alpha") });
});

test("closing a world ends its daemons, even with a request held", async () => {
  const own = await testWorld();
  const gate = hold();
  const script = own.model.script([gate]);
  const tools = [{ type: "function", function: { name: "shell" } }];
  const body = JSON.stringify({ model: "m1", tools, messages: [{ role: "user", content: script.marker }] });
  fetch(`${own.model.url}/v1/chat/completions`, { method: "POST", body }).catch(() => {});
  await gate.reached;
  const daemon = Number((await own.run("sh", ["-c", "sleep 600 >/dev/null 2>&1 & echo $!"])).stdout);
  expect(own.processes().map(({ pid }) => pid)).toEqual([daemon]);

  own.close();

  expect(own.processes()).toEqual([]);
});

test("Claude Code's made-up key switches on no real provider in OpenCode", async () => {
  await world.opencode.start();

  const providers = await world.opencode.api("GET", "/provider");

  expect(providers.map(({ id }: { id: string }) => id)).toEqual(["mock"]);
});
