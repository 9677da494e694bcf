import { expect, test } from "vitest";
import { fileWorld } from "../../support/index.ts";

const world = await fileWorld({ harnesses: ["opencode", "opencode1"] });
world.folder(world.home).write({
  ".config/vx/config.yaml": JSON.stringify({ acp: { legacy: { command: ["opencode1", "acp"] } }, camp: { spares: 0 } }),
});

/** OpenCode names a project by its `origin`, or else by its first commit. It keeps sessions and permissions by that. */
const ORIGINS = [undefined, "https://tester:made-up@git.example.invalid/team/app.git"];

async function scout(harness: string, origin: string | undefined) {
  const project = await world.project({ files: { "README.md": `${harness} ${origin}\n` } });
  if (origin) await project.git("remote", "add", "origin", origin);
  const task = await project.json("dispatch", "Look", "--kind", "scout", "--harness", harness, "--wait");
  expect(task.status).toBe("done");
  return { project, task };
}

test.each(ORIGINS)(
  "a soldier's session belongs to the checkout's project, and to no other (origin %#)",
  async (origin) => {
    const { project, task } = await scout("opencode", origin);
    const api = (path: string) => world.opencode.api("GET", path);
    const idOf = async (path: string) => (await api(`/location?location[directory]=${path}`)).project.id;
    const sessionsOf = async (path: string) => JSON.stringify(await api(`/session?project=${await idOf(path)}`));

    expect(await sessionsOf(project.path)).toContain(`ses_vx_${task.id}`);
    expect(await sessionsOf((await world.project()).path)).not.toContain(`ses_vx_${task.id}`);
    expect(await api("/project")).toContainEqual(
      expect.objectContaining({ id: await idOf(task.camp.path), canonical: project.path }),
    );
  },
);

test.each(ORIGINS)("OpenCode 1 counts a camp as a folder of the checkout's project (origin %#)", async (origin) => {
  const { project, task } = await scout("legacy", origin);
  const projects: { worktree: string; sandboxes: string[] }[] = (await project.run("opencode1", ["debug", "scrap"]))
    .json;
  const owners = projects.filter(({ worktree, sandboxes }) => [worktree, ...sandboxes].includes(task.camp.path));
  expect(owners.map(({ worktree }) => worktree)).toEqual([project.path]);
});
