import { describe, expect, test } from "vitest";
import { fileWorld, missing } from "../support/index.ts";

const world = await fileWorld({ harnesses: ["opencode"] });
const project = await world.project({ files: { "brief one.md": "" } });

async function offered(line: string) {
  const { stdout } = await project.vx("complete", "--", ...line.split(" "));
  return stdout.split("\n").flatMap((row) => row.split("\t")[0] || []);
}

test("completion follows the command tree, and starts no sentinel", async () => {
  expect(await offered("d")).toEqual(["dispatch", "diff", "decide", "doctor"]);
  expect(await offered("comp")).toEqual(["completion"]);
  expect(await offered("sentinel st")).toEqual(["status", "stop"]);
  expect(await offered("--json init --commander pi --")).toEqual(
    expect.arrayContaining(["--yes", "--dry-run", "--json"]),
  );
  expect(await offered("dispatch --kind ")).toEqual(["mission", "scout"]);
  expect(await offered("dispatch --file ")).toEqual([]);
  expect(await offered("diff ")).toEqual([]);
  expect(await project.json("sentinel", "status")).toMatchObject({ running: false });
});

describe.skipIf(missing("tmux", "zsh", "fish"))("in a real shell", () => {
  test.each([
    ["bash --norc", 'eval "$(vx completion bash)"'],
    ["zsh -f", 'autoload -U compinit; compinit -uD; eval "$(vx completion zsh)"'],
    ["fish --no-config", "vx completion fish | source"],
  ])("%s completes a command, a flag, its value and a file", async (shell, setup) => {
    const pane = await world.tmux.open(shell, { cwd: project.path });
    await pane.submit(`${setup}; echo ready | tr a-z A-Z`);
    await pane.shows("READY");

    for (const [typed, shown] of [
      ["vx disp", "vx dispatch"],
      ["--ki", "dispatch --kind"],
      ["sc", "--kind scout"],
      ["--file bri", "scout --file brief\\ one.md"],
    ] as const) {
      await pane.type(typed);
      await pane.press("Tab");
      await pane.shows(shown);
    }
    expect(await pane.screen()).toContain("vx dispatch --kind scout --file brief\\ one.md");
  });
});

test("the ids of open tasks are offered with their titles", async () => {
  const { id } = await project.json("dispatch", "--kind", "scout", "Look around");
  expect((await project.vx("complete", "--", "diff", id.slice(0, 2))).stdout).toBe(`${id}\tLook around\n`);
});
