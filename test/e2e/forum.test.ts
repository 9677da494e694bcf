import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { comment, launchBrowser, press, reviewed, sendMessage } from "../support/browser.ts";
import { openCommander } from "../support/commander.ts";
import { fileWorld, hold, missing, say, signal } from "../support/index.ts";
import { killSentinel, sentinelPid } from "../support/sentinel.ts";
import { CHOICE, PLAN, PNG } from "../web/samples.ts";

const world = await fileWorld({ harnesses: ["opencode"] });
const project = await world.project({ folder: "my app", init: true });
const inbox = async (...words: string[]) => (await project.json("forum", "inbox", ...words)).messages;

describe.skipIf(missing("chromium"))("a file's forum", () => {
  let browser: Awaited<ReturnType<typeof launchBrowser>>;
  beforeAll(async () => {
    [browser] = await Promise.all([launchBrowser(world), world.opencode.start()]);
  });
  afterEach(() => browser.closePages());
  afterAll(() => browser.close());

  async function open(name: string, content: string) {
    project.write({ [name]: content });
    return browser.open((await project.json("forum", name, "--no-open")).url);
  }

  async function openAsCommander(name: string, content: string) {
    project.write({ [name]: content });
    const commander = await openCommander(project);
    const output = await commander.run(`vx forum ${name} --no-open`);
    expect(output).toContain("End your turn");
    return { commander, page: await browser.open(output.match(/http\S+/)?.[0] ?? "", { colorScheme: null }) };
  }

  test("takes a plan through two rounds, each as one wake of its commander", async () => {
    const { commander, page } = await openAsCommander("plan.md", PLAN);
    await page.getByText("The commander is listening").waitFor();
    await reviewed(page).locator(".mermaid svg").getByText("Handler").waitFor();
    await reviewed(page).getByRole("cell", { name: "60 a minute" }).click();
    await comment(page, "Too low.");
    await reviewed(page).locator(".hljs-comment").selectText();
    await reviewed(page).getByRole("button", { name: "Comment" }).click();
    await page.getByLabel("Write a comment").evaluate(
      (box, bytes) => {
        const clipboardData = new DataTransfer();
        clipboardData.items.add(new File([new Uint8Array(bytes)], "shot.png"));
        box.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
      },
      [...PNG],
    );
    await page.getByAltText("Attachment").waitFor();
    await comment(page, "Like this.");
    await sendMessage(page, "Nearly there.");

    const wake = (await commander.woken("Forum feedback", "3 comments")).users.at(-1) ?? "";
    expect(wake).toMatch(/1\. plan\.md:19 \(.*td.*\) on "60 a minute"\n> Too low\./);
    expect(wake).toContain('2. plan.md:30 selected "// by elapsed time, so no timer runs"\n> Like this.');
    expect(readFileSync(wake.match(/Image: (.*)/)?.[1] ?? "")).toEqual(PNG);
    await page.getByText("The commander is working").waitFor();

    project.write({ "plan.md": PLAN.replace("| 60 | 60", "| 120 | 120") });
    expect(await commander.run('vx forum reply plan.md "Raised to **120**." && vx forum inbox --ack')).toContain(
      "Acknowledged 1 message",
    );
    await page.locator(".said strong", { hasText: "120" }).waitFor();
    await reviewed(page).locator("vx-overlay .changed").waitFor();
    await page.getByRole("button", { name: /^Since round 1/ }).click();
    expect(await page.locator(".line.added").textContent()).toBe("| Free | 120 | 120 a minute |");

    await press(page, "Send and end");
    expect((await commander.woken("Round 2", "go ahead")).users.at(-1)).not.toContain("Too low");
    await page.getByText("You ended this review.").waitFor();
    await press(page, "Switch between light and dark");
    const ground = () =>
      reviewed(page)
        .locator("html")
        .evaluate((root) => getComputedStyle(root).backgroundColor);
    await expect.poll(ground).toBe("rgb(27, 26, 30)");
    expect(await commander.messages("Forum feedback")).toHaveLength(2);
    expect(page.errors).toEqual([]);
  });

  test("takes a whole round from the keyboard, and refuses a paste that it would have to cut", async () => {
    const page = await open("keys.md", "# One\n\nTwo\n");
    await reviewed(page).getByText("Two").waitFor();
    for (const words of ["First", "Second"]) {
      await page.keyboard.press("j");
      await reviewed(page).locator("vx-overlay .hover").waitFor();
      await page.keyboard.press("c");
      await page.locator(".editor textarea:focus").waitFor();
      await page.keyboard.type(words);
      await page.keyboard.press("Control+Enter");
      await page.locator(".queued", { hasText: words }).waitFor();
    }
    const box = page.getByLabel(/^Message the/);
    await box.evaluate((element) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", "x".repeat(20_001));
      element.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
    });
    expect(await page.getByRole("alert").textContent()).toContain("20,000 characters at most");
    await box.press("Control+Enter");
    await page.getByText("You, round 1").waitFor();
    const [{ notes }] = await inbox("keys.md", "--ack");
    expect(notes.map(({ text, anchor }) => `${anchor.line} ${text}`)).toEqual(["1 First", "3 Second"]);
  });

  test("a sentinel killed just after Send, or before it could read it, loses nothing and wakes once", async () => {
    const { commander, page } = await openAsCommander("crash.txt", "one\n");
    await sendMessage(page, "First words");
    await page.getByText("You, round 1").waitFor();
    await killSentinel(world);
    await commander.woken("First words");
    await commander.run("vx forum inbox --ack");
    await page.getByText("Acknowledged").waitFor();

    signal(sentinelPid(world) ?? 0, "SIGSTOP");
    await sendMessage(page, "Second words");
    await page.getByText("Sending…").waitFor();
    await killSentinel(world);
    await commander.woken("Second words");
    await page.getByText("You, round 2").waitFor();
    await commander.idle();
    expect(await commander.messages("Forum feedback")).toHaveLength(2);
  });

  test("feedback that is acknowledged wakes nobody, and another commander cannot take it", async () => {
    const { commander, page } = await openAsCommander("busy.txt", "one\n");
    const gate = hold();
    await commander.run("true", gate);
    await sendMessage(page, "While you work");
    await page.getByText("You, round 1").waitFor();
    expect(await (await openCommander(project)).run("vx forum inbox --ack")).toContain("No feedback is waiting");
    expect(await inbox("busy.txt", "--ack")).toHaveLength(1);
    await expect.poll(async () => (await project.json("status")).heldWakes).toEqual([]);
    commander.script.add(say("Finished."));
    gate.release();
    await commander.idle();
    await sendMessage(page, "Afterwards");
    await commander.woken("Afterwards");
    expect(await commander.messages("While you work")).toEqual([]);
  });

  test("a poll that timed out loses nothing, and feedback comes back until it is acknowledged", async () => {
    const page = await open("poll.txt", "one\ntwo\nthree\n");
    await page.getByText("No commander is listening").waitFor();
    expect((await project.vx("forum", "poll", "poll.txt", "--timeout", "1ms", "--json")).errorCode).toBe("timeout");
    const polling = project.json("forum", "poll", "poll.txt");
    await page.getByText("The commander is listening").waitFor();
    await page.getByText("three").waitFor();
    for (const key of ["j", "j", "c"]) await page.keyboard.press(key);
    await page.getByLabel("Write a comment").fill("These two");
    await page.getByRole("button", { name: "Comment on line 3" }).click({ modifiers: ["Shift"] });
    await press(page, "Send");

    const { messages } = await polling;
    expect(messages).toMatchObject([
      { ends: false, notes: [{ text: "These two", place: join(project.path, "poll.txt:2-3") }] },
    ]);
    await project.json("forum", "end", "poll.txt");
    expect(await inbox("poll.txt")).toEqual(messages);
    expect(await inbox("poll.txt", "--ack")).toEqual(messages);
    expect(await project.json("forum", "poll", "poll.txt")).toEqual({ status: "ended", messages: [] });
    await page.getByText("The commander ended this review.").waitFor();
  });

  test("answers join a queue that can be edited, and that tabs share", async () => {
    const page = await open("choice.html", CHOICE);
    const other = await browser.open(page.url());
    await reviewed(page).getByText("Choose memory").click();
    await reviewed(page).getByText("Choose Redis").click();
    await reviewed(page).getByLabel("Log only").click();
    await reviewed(page).getByLabel("Anything else?").pressSequentially("Soon");
    await other.getByText("notes: Soon").waitFor();
    for (const words of ["Drop me", "Change me"]) {
      await reviewed(page).getByText("Both meet the plan").click();
      await comment(page, words);
    }
    await press(other, "Edit comment 4");
    await other.getByLabel("Write a comment").fill("Changed");
    await press(other, "Save");
    await press(other, "Remove comment 3");
    await page.getByText("Drop me").waitFor({ state: "detached" });
    await press(page, "Send");
    await other.getByText("You, round 1").waitFor();

    const [{ notes }] = await inbox("choice.html");
    expect(notes).toMatchObject([
      { text: "store: redis", anchor: { kind: "answer", quote: "Where should the buckets live?" } },
      { text: "rollout: log only\nnotes: Soon", anchor: { quote: "How should it roll out?" } },
      { text: "Changed", anchor: { line: 4 } },
    ]);
    expect(await other.locator(".queued").count()).toBe(0);
  });

  test("reloads as the page or its assets change, and keeps the scroll, the entries and the drafts", async () => {
    const paragraphs = Array.from({ length: 200 }, (_, index) => `<p>Paragraph ${index}</p>`).join("\n");
    const html = (top: string) => `<link rel="stylesheet" href="live.css">${top}<input name="who">${paragraphs}`;
    project.write({ "live/live.css": "p { color: rgb(1, 1, 1) }" });
    const page = await open("live/page.html", html(""));
    const middle = reviewed(page).getByText("Paragraph 100", { exact: true });
    await reviewed(page).locator("input").pressSequentially("Ada");
    await middle.click();
    await page.getByLabel("Write a comment").fill("Half a thought");
    await page.getByLabel(/^Message the/).fill("Half a message");
    const top = () => middle.evaluate((element) => Math.round(element.getBoundingClientRect().top));
    const before = await top();

    project.write({ "live/next": html("<h1>New heading</h1>") });
    renameSync(join(project.path, "live/next"), join(project.path, "live/page.html"));
    await reviewed(page).getByText("New heading").waitFor();
    project.write({ "live/live.css": "p { color: rgb(2, 2, 2) }" });
    await expect
      .poll(() => middle.evaluate((element) => getComputedStyle(element).color).catch(String))
      .toBe("rgb(2, 2, 2)");
    rmSync(join(project.path, "live/page.html"));
    await page.getByText("This cannot be shown").waitFor();
    project.write({ "live/page.html": html("<h1>Back again</h1>") });
    await reviewed(page).getByText("Back again").waitFor();
    await page.reload();

    await expect.poll(async () => Math.abs((await top()) - before)).toBeLessThanOrEqual(2);
    expect(await reviewed(page).locator("input").inputValue()).toBe("Ada");
    expect(await page.getByLabel("Write a comment").inputValue()).toBe("Half a thought");
    expect(await page.getByLabel(/^Message the/).inputValue()).toBe("Half a message");
  });

  test("works outside a repository, and old forums are pruned unless they hold feedback", async () => {
    const folder = world.folder("loose");
    folder.write({ "read.txt": "a\n", "unread.txt": "b\n" });
    const [read, unread] = [
      await folder.json("forum", "read.txt", "--no-open"),
      await folder.json("forum", "unread.txt", "--no-open"),
    ];
    const page = await browser.open(unread.url);
    await sendMessage(page, "Keep this");
    await page.getByText("You, round 1").waitFor();
    await project.json("sentinel", "stop");
    await page.getByText("Reconnecting.").waitFor();
    const home = world.folder(world.vxHome);
    for (const name of [read.id, unread.id].map((id) => `forums/${id}.json`)) {
      home.write({ [name]: JSON.stringify({ ...JSON.parse(home.read(name)), changedAt: 1 }) });
    }

    expect((await folder.json("forum", "inbox")).messages).toMatchObject([{ notes: [{ text: "Keep this" }] }]);
    expect(home.has(`forums/${read.id}.json`)).toBe(false);
    await page.getByText("Reconnecting.").waitFor({ state: "detached" });
  });
});

test("what cannot be reviewed is refused with its cause", async () => {
  project.write({ "shot.png": PNG, "docs/a.md": "" });
  const codes = await Promise.all(
    ["nothing.md", "shot.png", "docs"].map(async (name) => (await project.vx("forum", name, "--json")).errorCode),
  );
  expect(codes).toEqual(["no_such_file", "not_text", "not_a_file"]);
  expect((await project.vx("forum", "reply", "docs/a.md", "Hello", "--json")).errorCode).toBe("unknown_forum");
});
