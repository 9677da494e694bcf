import type { Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { comment, launchBrowser, press, reviewed, sendMessage } from "../support/browser.ts";
import { draft, scriptGoal, scriptItem, todoOf } from "../support/campaign.ts";
import { openCommander } from "../support/commander.ts";
import { GitHubStandIn } from "../support/github.ts";
import { commit, fileWorld, hold, missing, type Step, say, shell, tool } from "../support/index.ts";
import { killSentinel } from "../support/sentinel.ts";
import { FIXED_SESSION, PNG, SESSION } from "../web/samples.ts";

const world = await fileWorld({ harnesses: ["opencode"] });
// The check waits for a file, so that the merge queue can be seen at work.
const checks = { gate: 'until test -e "$HOME/pass"; do sleep 0.1; done' };
const config = { checks, permissions: { shell: { "*": "allow", "echo risky*": "ask" } } };
const project = await world.project({ files: { "session.ts": SESSION }, config, init: true });
const MARKUP = "<img src=x onerror=alert(1)>";

async function dispatch(steps: Step[], ...flags: string[]) {
  const script = world.model.script(steps);
  const { id } = await project.json("dispatch", `${script.marker} ${MARKUP}`, ...flags);
  return { id: id as string, script };
}

describe.skipIf(missing("chromium"))("the muster", () => {
  let browser: Awaited<ReturnType<typeof launchBrowser>>;
  let board: Page;
  const section = (name: string) => board.getByRole("region", { name });
  const openForum = async (id: string) => browser.open((await project.json("forum", id, "--no-open")).url);
  beforeAll(async () => {
    [browser] = await Promise.all([launchBrowser(world), world.opencode.start()]);
    board = await browser.open((await project.json("muster", "--no-open")).url);
    await board.getByText("All quiet").waitFor();
  });
  afterAll(() => browser.close());

  test("follows a mission through its question, its permission and the merge queue, across a restart", async () => {
    const gate = hold();
    const options = ["Red", "Green"].map((label) => ({ label, description: label }));
    const ask = tool("question", { questions: [{ question: `Which ${MARKUP}?`, header: "Colour", options }] });
    const steps = [
      ask,
      shell("echo risky"),
      gate,
      commit({ "a.txt": "a\n" }),
      say("Added.", { input: 2000, output: 0 }),
    ];
    const { id, script } = await dispatch(steps, "--model", "mock/priced");

    await section("Needs you").getByText(`Which ${MARKUP}?`).waitFor();
    await expect.poll(() => board.title()).toMatch(/^\(1\) /);
    await press(board, "Green");
    expect((await script.request(1)).results.at(-1)).toContain("Green");
    await board.getByText("echo risky").waitFor();
    await press(board, "Allow");
    await gate.reached;

    await section("Running").locator(`[data-task="${id}"]`).waitFor();
    for (const key of ["j", "Enter"]) await board.keyboard.press(key);
    await board.getByRole("log").getByText("echo risky").first().waitFor();
    gate.release();
    await board.getByRole("log").getByText("Added.").waitFor();
    await board.keyboard.press("Escape");
    await section("Spending")
      .getByText(/^\$2\.\d\d$/)
      .waitFor();
    expect(await board.locator("img:not(.logo)").count()).toBe(0);

    await project.json("wait", id);
    await killSentinel(world);
    await project.json("status");
    await board.getByText("Live").waitFor();
    await board.reload();
    await press(board, "Land");
    await section("Merge queue").getByText(script.marker).waitFor();
    // A landing goes on without the tab that asked for it.
    await board.reload();
    world.folder(world.home).write({ pass: "" });
    await section("Finished").getByText("Landed").waitFor();
    expect(project.read("a.txt")).toBe("a\n");
  });

  test("stops and resumes a task, and refuses what the CLI refuses", async () => {
    const gate = hold();
    const { id, script } = await dispatch([commit({ "b.txt": "b\n" }), gate]);
    await gate.reached;
    await board.getByRole("button", { name: script.marker }).click();
    const drawer = board.getByRole("dialog");
    const click = (name: string) => drawer.getByRole("button", { name, exact: true }).click();
    await click("Stop");
    await click("Strike");
    const { error } = (await project.vx("strike", id, "--json")).json;
    expect(await board.getByRole("alert").textContent()).toContain(error.message.replaceAll("`", ""));
    await press(board, "Dismiss");
    gate.release();
    await click("Resume");
    await drawer.getByRole("button", { name: "Land" }).waitFor();
    await click("Discard");
    await click("Discard its work?");
    await drawer.getByText(/^refs\/vx\/rescue/).waitFor();
    await click("Close");
  });

  test("passes the answer to a pending item on to its commander", async () => {
    const commander = await openCommander(project);
    await commander.run('vx pending add "When do we ship?" --option Friday');
    await section("Needs you").getByLabel("Answer in your own words").fill("After the audit");
    await board.keyboard.press("Enter");
    expect((await commander.woken("After the audit")).users.at(-1)).toContain("When do we ship?");
    await board.getByText("All quiet").waitFor();
  });

  test("opens a mission's diff, whose line comments go to its soldier and whose go-ahead to its commander", async () => {
    const commander = await openCommander(project);
    const script = world.model.script([commit({ "session.ts": FIXED_SESSION }), say("Fixed.")]);
    const { id } = await commander.dispatch(script.marker);
    const [page] = await Promise.all([
      board.waitForEvent("popup"),
      board.getByRole("link", { name: "Review" }).click(),
    ]);
    page.setDefaultTimeout(90_000);
    await page.getByText("await db.sessions.delete").click();
    await comment(page, "Do not write here.");
    await page.getByRole("button", { name: "Comment on removed line 9" }).click();
    await page.locator(".editor input[type=file]").setInputFiles({ name: "a.png", mimeType: "image/png", buffer: PNG });
    await page.getByAltText("Attachment").waitFor();
    await comment(page, "Why?");
    script.add(commit({ "session.ts": FIXED_SESSION.replace(/.*delete.*\n/, "") }), say("Left to the nightly job."));
    await press(page, "Send");
    await page.getByText("You, round 1").waitFor();
    await killSentinel(world);
    // A soldier that had yet to start waits for its commander's environment.
    await commander.run("vx status");

    const followUp = (await script.request("Do not write here.")).users.join("\n");
    expect(followUp).toContain('1. session.ts:10 on "await db.sessions.delete(token);"\n> Do not write here.');
    expect(followUp).toContain("2. session.ts:9 (removed, by its old number)");
    await page.getByText("Left to the nightly job.").waitFor();
    await page.getByRole("button", { name: "Since round 1 +0 −1" }).waitFor();
    expect((await project.json("status", id)).followUps).toHaveLength(1);
    await press(page, "Send and end");
    await commander.woken("go ahead", `vx land ${id}`);
    await Promise.all([page.close(), project.json("strike", id, "--discard")]);
  });

  test("a scout's report is shown as text, and a comment on it goes to the scout", async () => {
    const { id, script } = await dispatch([say(`# Report\n\n${MARKUP}`), say("# Second report")], "--kind", "scout");
    const page = await openForum(id);
    await reviewed(page).getByText(MARKUP).click();
    await comment(page, "Go deeper.");
    await press(page, "Send");
    expect((await script.request("Go deeper.")).users.at(-1)).toContain("1. report:3");
    await reviewed(page).getByRole("heading", { name: "Second report" }).waitFor();

    await project.json("strike", id);
    await sendMessage(page, "Too late");
    await page.getByText("This did not reach the soldier.").waitFor();
    expect((await project.json("forum", "inbox", id)).messages).toMatchObject([{ notes: [{ text: "Too late" }] }]);
  });

  test("a campaign's gate is answered from its plan, and the board then aborts, resumes and lands it", async () => {
    const gate = hold();
    world.folder(world.home).write({ pass: "" });
    const first = scriptItem(world, 1, { engineer: [commit({ "1.txt": "1\n" }), gate, say("Built.")] });
    const todo = todoOf(first, scriptItem(world, 2, { after: [1], check: "cat 2.txt | grep 2" }));
    const { goal, requests } = scriptGoal(world, {
      architect: [
        ...draft(todo),
        ...draft(
          todo,
          "# Plan\n\n## Steps\nSmaller.\n\n## Acceptance criteria\nYes.\n\n## Dependencies\nNone.\n\n## Rollback\nRevert.\n",
        ),
      ],
    });
    const { id } = await project.json("campaign", "start", goal, "--quick");
    await section("Needs you").getByText("cat 2.txt | grep 2").waitFor();
    const page = await openForum(id);
    await reviewed(page).getByRole("cell", { name: "cat 2.txt | grep 2" }).waitFor();
    await page.getByRole("button", { name: /TASK-002/ }).click();
    await comment(page, "Split this.");
    await press(page, "Send");
    await reviewed(page).getByText("Smaller.").waitFor();
    expect(requests("architect").at(-1)?.users.join()).toMatch(/TASK-002.*\n.*Split this\./);

    await page.getByText("The campaign is at its gate").waitFor();
    await sendMessage(page, "Keep the old names.", "Send and end");
    expect((await first.engineer.request(0)).users.join()).toContain("> Keep the old names.");

    await gate.reached;
    await press(board, "Abort");
    await press(board, "Stop its soldiers?");
    await section("Campaigns").getByText("aborted", { exact: true }).waitFor();
    gate.release();
    await press(board, "Resume");
    await section("Ready to land").locator(".node.status-done").nth(1).waitFor();
    await press(board, "Land");
    await board.getByText("Landed on main.").waitFor();
    expect(project.has("2.txt")).toBe(true);
  });

  test.skipIf(missing("gh"))(
    "filters, lands all and ships, but runs no check without the person's environment",
    async () => {
      const shop = await world.project({ config: { checks: { key: 'test "$SHOP_KEY"' } }, init: true });
      const github = await new GitHubStandIn(world).start();
      await github.host(shop);
      const env = { SHOP_KEY: "made-up" };
      const verdict = say(
        JSON.stringify({ findings: [], filesRead: ["bonnet"], risk: "low", title: "Hat", summary: "Hat." }),
      );
      const ids = await Promise.all(
        ["red sock", "blue sock", "bonnet"].map(async (name) => {
          const steps = [commit({ [name]: "\n" }), say("Knitted.")];
          const { marker } = world.model
            .script()
            .otherwise(({ users }) => (users[0].startsWith("Review this change") ? verdict : steps.shift()));
          return (await shop.json("dispatch", `Knit a ${name} ${marker}`, "--wait", { env })).id;
        }),
      );
      const page = await browser.open((await shop.json("muster", "--no-open", { env })).url);
      await shop.json("sentinel", "stop");
      await page.getByText("Reconnecting.").waitFor();
      await shop.json("status");
      await page.getByText("Live").waitFor();

      await page.keyboard.type("/SOCK");
      const landAll = async () => {
        await press(page, "Land all");
        await press(page, "Land all 2?");
      };
      await landAll();
      expect(await page.getByRole("alert").textContent()).toContain("the checks need your environment");
      await shop.json("muster", "--no-open", { env });

      await page.getByLabel("Filter").fill("a bonnet");
      for (const key of ["Enter", "Enter"]) await page.keyboard.press(key);
      await press(page, "Ship");
      await press(page, "Push, and open a pull request?");
      await page.getByText("Its pull request is open.").waitFor();
      await page.keyboard.press("Escape");
      expect(await page.getByRole("link", { name: "#1" }).getAttribute("href")).toBe(github.pulls[0].html_url);

      await page.getByRole("region", { name: "Pull requests" }).getByRole("button").click();
      await page.getByRole("dialog").getByRole("button", { name: "Land" }).click();
      await press(page, "Merge its pull request?");
      await page.getByText("Landed on main.").waitFor();
      await press(page, "Dismiss");
      await press(page, "Close");

      await page.getByLabel("Filter").fill("");
      await landAll();
      await page.getByText("Landed on main.").waitFor();
      const tasks = await Promise.all(ids.map((id) => shop.json("status", id)));
      expect(tasks.map(({ status }) => status)).toEqual(["landed", "landed", "landed"]);
      expect(github.pulls[0].state).toBe("MERGED");
    },
  );
});
