import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { HOOK_COMMAND } from "../../src/harness/claude/commander-hook.ts";
import { fileWorld, hold, httpError, missing, say } from "../support/index.ts";
import { killSentinel } from "../support/sentinel.ts";
import { heldReason, TerminalCommander } from "../support/terminal-commander.ts";

const world = await fileWorld({ harnesses: ["opencode", "claude", "codex", "pi"] });
const project = await world.project({
  config: { wake: { typeAfter: "1s" }, notify: `echo >> "$HOME/notified"` },
  init: ["opencode", "claude", "codex", "pi"],
});
const waiters = () => world.processes().filter(({ command }) => /vx sentinel await$/.test(command));
const commanders: Record<string, TerminalCommander> = {};

/** Takes a turn in Claude Code, and waits until its new hook has replaced the old one. Pi has the other waiter. */
async function rearmed<Result>(turn: () => Promise<Result>) {
  await expect.poll(() => waiters().length).toBe(2);
  const before = waiters().map(({ pid }) => pid);
  const result = await turn();
  await expect
    .poll(() =>
      waiters()
        .map(({ pid }) => before.includes(pid))
        .sort(),
    )
    .toEqual([false, true]);
  return result;
}

describe.skipIf(missing("tmux"))("commanders in their terminal UIs", () => {
  test("each dispatches, goes idle and is woken for its own task, with its draft intact", async () => {
    const tasks = await Promise.all(
      (["opencode", "claude", "codex", "pi"] as const).map(async (ui) => {
        const commander = await TerminalCommander.open(project, ui);
        commanders[ui] = commander;
        const task = await commander.dispatch();
        await commander.pane.type("a draft of mine");
        await commander.pane.shows("a draft of mine");
        commander.script.add(say("I have heard."));
        return { ui, commander, ...task };
      }),
    );
    // The hooks that are waiting have to outlast this.
    await killSentinel(world);
    for (const task of tasks) task.finish();

    for (const { ui, commander, id } of tasks) {
      const request = await commander.woken(id);
      const everything = JSON.stringify(request.body);
      expect(request.latest, ui).toContain(`vx land ${id}`);
      expect(request.latest, ui).toContain("> Added the file.");
      expect(await commander.pane.shows("I have heard."), ui).toContain("a draft of mine");
      expect(everything, ui).not.toContain("a draft of mine");
      expect(tasks.filter((task) => everything.includes(`Mission ${task.id}`)).map((task) => task.ui)).toEqual([ui]);
      await commander.pane.press("C-u");
    }
    await expect.poll(async () => (await project.json("status")).heldWakes).toEqual([]);
    for (const { commander, id } of tasks) expect(commander.timesWoken(id)).toBe(1);
  });

  test("Claude Code keeps one waiter however many turns it takes, and Pi one", async () => {
    for (let turn = 0; turn < 2; turn++) await rearmed(() => commanders.claude.run("true"));
    expect(waiters()).toHaveLength(2);
  });

  test("a provider error ends Claude Code's turn without `Stop`, and its hook is armed all the same", async () => {
    const { claude } = commanders;
    // It tries again in other ways before it gives up.
    claude.script.otherwise(httpError(400));
    await rearmed(async () => {
      await claude.prompt("This one fails");
      await claude.pane.shows("Scripted error 400");
    });
    claude.script.otherwise(say("Done."));
  });

  test("Codex without the rule is told what to allow", async () => {
    const bare = await world.project();
    const codex = await TerminalCommander.open(bare, "codex");
    expect(await codex.run("vx status")).toContain("vx init --commander codex");
    await codex.pane.close();
    await commanders.codex.pane.close();
  });

  test("after Esc has ended a woken turn, Claude Code is still woken", async () => {
    const { claude } = commanders;
    const [first, second] = [await rearmed(() => claude.dispatch()), await rearmed(() => claude.dispatch())];
    const turn = hold();
    claude.script.add(turn);
    first.finish();
    await turn.reached;
    second.finish();
    await expect.poll(() => heldReason(project, second.id)).toBe("the commander is mid-turn");
    await claude.pane.press("Escape");
    await claude.woken(second.id);
    turn.release();
    await claude.pane.shows("Done.");
  });

  test("a gone commander's wake notifies the person, and goes to the project's next commander", async () => {
    const { pi, claude } = commanders;
    const task = await pi.dispatch();
    await pi.pane.close();
    await expect.poll(() => waiters().length).toBe(1);
    task.finish();
    await expect.poll(() => heldReason(project, task.id)).toContain("its commander is gone (its process has ended)");
    await expect
      .poll(() => readFileSync(join(world.home, "notified"), "utf8"))
      .toContain(`vx: Mission ${task.id} is done`);

    // A new conversation in the same process is a new commander.
    const next = world.model.unmarked.request(`Mission ${task.id}`);
    await claude.prompt("/clear");
    await next;
    await expect.poll(() => waiters().length).toBe(1);
    await claude.pane.close();
  });

  test("an OpenCode commander's wake waits while its terminal shows another session", async () => {
    const { opencode } = commanders;
    const task = await opencode.dispatch({ flags: "--pane" });
    const windows = () => world.tmux.command("list-windows", "-a", "-F", "#{window_name} #{window_active}");
    await expect.poll(windows).toContain(`vx ${task.id} 0`);
    await opencode.pane.press("C-x", "n");
    await opencode.pane.shows("Ask anything");
    task.finish();
    await expect.poll(() => heldReason(project, task.id)).toContain("its terminal shows another session");

    const sessions = await world.opencode.api("GET", "/session");
    const session = sessions.find(({ id }) => !id.startsWith("ses_vx")).id;
    await opencode.pane.press("C-c");
    await opencode.pane.shows(/^[$#] ?$/m);
    await opencode.pane.submit(`opencode -s ${session}`);
    await opencode.woken(task.id);

    await project.json("strike", task.id, "--discard");
    await expect.poll(windows).not.toContain(task.id);
  });

  test("while the API fails, an OpenCode commander's wake is typed, and does not come again once it works", async () => {
    const { opencode } = commanders;
    await opencode.pane.shows("Done.");
    const task = await opencode.dispatch();
    await opencode.run(`XDG_STATE_HOME=${world.folder("no-service").path} vx status`);
    task.finish();
    expect((await opencode.woken(task.id)).latest).toMatch(/\(wake \w+\)\s*$/);
    await expect.poll(() => heldReason(project, task.id)).toBe("");
    await opencode.run("vx status");
    expect(opencode.timesWoken(task.id)).toBe(1);
  });
});

describe("Claude Code's hook", () => {
  const attended = { CLAUDE_CODE_SESSION_ATTENDED: "1", CLAUDE_CODE_SESSION_ID: "hook-test", PATH: "/nowhere" };
  const hook = (env: object) => project.run("/bin/sh", ["-c", HOOK_COMMAND], { env: { ...attended, ...env } });

  test.each([
    ["a headless run", { CLAUDE_CODE_SESSION_ATTENDED: "0" }],
    ["a soldier", { VX_TASK: "abc" }],
    ["a teammate without vx", { VX_HOME: join(world.root, "none") }],
  ])("does nothing for %s", async (_, env) => {
    expect(await hook(env)).toMatchObject({ code: 0, text: "" });
  });

  test("finds vx from a bare PATH, and does not undo `sentinel stop`", async () => {
    const env = { CLAUDE_CODE_SESSION_ID: "hook-test" };
    const hooks = [hook({}), hook({})];
    // The older one gives way, so the other is waiting by then.
    const older = await Promise.race(hooks.map((each, index) => each.then(() => index)));
    expect(await hooks[older]).toMatchObject({ code: 0, text: "" });
    const waiting = hooks[1 - older];
    await project.json("sentinel", "stop");
    expect((await project.json("sentinel", "status")).running).toBe(false);

    const scout = world.model.script([say("A report.")]);
    const { id } = await project.json("dispatch", scout.marker, "--kind", "scout", "--model", "opencode:mock/m1", {
      env,
    });
    expect(await waiting).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining(`Scout ${id} is done`),
    });
  });
});
