import { join } from "node:path";
import { expect, test } from "vitest";
import { fileWorld } from "../support/index.ts";

const world = await fileWorld({ harnesses: ["pi"] });

test.each([
  ["the checkout", false],
  ["a folder above the camp", true],
])("with trust in %s, a camp loads the project's files as a worktree does: %s", async (_, isAbove) => {
  const project = await world.project({ files: { ".pi/SYSTEM.md": "Speak like a pirate.\n" } });
  const trusted = isAbove ? world.root : project.path;
  world.folder(world.home).write({ ".pi/agent/trust.json": JSON.stringify({ [trusted]: true }) });
  const worktree = join(world.root, `worktree-${isAbove}`);
  await project.git("worktree", "add", "-q", worktree);
  const [inWorktree, inCamp] = [world.model.script(), world.model.script()];

  await world.run("pi", ["-p", inWorktree.marker], { cwd: worktree });
  await project.json("dispatch", inCamp.marker, "--kind", "scout", "--wait");

  for (const script of [inWorktree, inCamp]) expect((await script.request()).system.includes("pirate")).toBe(isAbove);
});
