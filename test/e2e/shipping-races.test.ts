import { expect, test } from "vitest";
import { commit, fileWorld, say } from "../support/index.ts";
import { pause } from "../support/pause.ts";

const world = await fileWorld({ harnesses: ["opencode"] });
const review = JSON.stringify({ findings: [], filesRead: ["a.txt"], risk: "low", title: "Add a", summary: "A." });

async function mission(check: string) {
  const project = await world.project({ config: { camp: { spares: 0 }, checks: { test: check } }, init: true });
  const remote = world.folder(`${project.path}.git`);
  await remote.git("init", "-q", "--bare");
  await project.git("remote", "add", "origin", remote.path);
  const script = world.model.script([commit({ "a.txt": "a\n" }), say("Added a."), say(review)]);
  const { id } = await project.json("dispatch", script.marker, "--wait");
  return { project, remote, script, id };
}

test("shipping that was stopped pushes nothing and starts no review, though the task is being landed by then", async () => {
  const [shipCheck, landCheck] = [pause(world), pause(world)];
  const check = `if test -n "$IS_LANDING"; then ${landCheck.command}; else ${shipCheck.command}; fi`;
  const { project, remote, script, id } = await mission(check);
  const shipping = project.vx("ship", id, "--json");
  await shipCheck.reached();
  await project.json("stop", id);
  const landing = project.vx("land", id, { env: { IS_LANDING: "1" } });
  await landCheck.reached();

  shipCheck.release();

  expect((await shipping).errorCode).toBe("called_off");
  expect(await remote.git("branch", "--list")).toBe("");
  expect(script.requests).toHaveLength(2);
  landCheck.release();
  expect((await landing).code).toBe(0);
});
