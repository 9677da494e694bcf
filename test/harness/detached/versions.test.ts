import { expect, test } from "vitest";
import { fileWorld } from "../../support/index.ts";

const world = await fileWorld();
const project = await world.project();

test.each([
  ["claude", "2.0.9 (Claude Code)", "Claude Code 2.0.9 is too old"],
  ["codex", "codex-cli 0.99.0", "Codex 0.99.0 is too old"],
  ["pi", "0.74.2", "Pi 0.74.2 is too old"],
])("too old a %s is refused by name", async (harness, version, message) => {
  world.install(harness, `echo '${version}'`);
  const { code, json } = await project.vx("dispatch", "Work", "--harness", harness, "--json");
  expect(code).toBe(1);
  expect(json.error).toMatchObject({
    message: expect.stringContaining(message),
    hint: expect.stringContaining("npm install"),
  });
});
