// Takes a screenshot of each view, against a scripted model: npx tsx test/web/screenshots.ts <folder> [forum|muster]
// docs/muster.png is its muster-tall-light.png. The spending of earlier days is made up.
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { localDay } from "../../src/cost/ledger.ts";
import { comment, launchBrowser, press, reviewed, sendMessage } from "../support/browser.ts";
import { draft } from "../support/campaign.ts";
import { commit, hold, httpError, type Step, say, shell, tool } from "../support/steps.ts";
import { exitOnSignals, World } from "../support/world.ts";
import { CHOICE, FIXED_SESSION, PLAN, SESSION } from "./samples.ts";

const [folder = "screenshots", only] = process.argv.slice(2);
exitOnSignals();
const world = await World.create({ harnesses: ["opencode"] });
const browser = await launchBrowser(world);

async function shoot(page: Page, name: string, height = 800) {
  const looks = [
    ["light", "light", 1280],
    ["dark", "dark", 1280],
    ["half", "light", 720],
  ] as const;
  for (const [look, colorScheme, width] of looks) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height });
    await page.waitForTimeout(500);
    await page.screenshot({ path: join(folder, `${name}-${look}.png`) });
  }
  await page.setViewportSize({ width: 1280, height: 800 });
}

try {
  const config = { budget: { day: 40 }, permissions: { shell: { "*": "allow", "npm publish*": "ask" } } };
  const project = await world.project({
    folder: "storefront",
    files: { "src/session.ts": SESSION },
    config,
    init: true,
  });
  const open = async (...words: string[]) => browser.open((await project.json(...words, "--no-open")).url);

  if (only !== "muster") {
    await world.opencode.start();
    const env = { OPENCODE_SESSION_ID: (await world.opencode.session(project.path)).id };
    project.write({ "docs/plan.md": PLAN, "docs/store.html": CHOICE });
    const plan = await browser.open((await project.json("forum", "docs/plan.md", "--no-open", { env })).url);
    await reviewed(plan).locator("svg").waitFor();
    await shoot(plan, "markdown-empty");
    await reviewed(plan).getByRole("cell", { name: "60 a minute" }).click();
    await comment(plan, "Too low: our own CLI makes 80 calls in a sync.");
    await sendMessage(plan, "Otherwise this looks right.");
    await plan.getByText("Saved").or(plan.getByText("Delivered")).waitFor();
    project.write({ "docs/plan.md": PLAN.replace("| Free | 60 | 60", "| Free | 120 | 120") });
    await project.json("forum", "reply", "docs/plan.md", "Raised **Free** to 120, which leaves room for `sync`.");
    await reviewed(plan).getByText("120 a minute").waitFor();
    await reviewed(plan).getByText("Three customers").click();
    await comment(plan, "Should we write to them first?");
    await reviewed(plan).getByRole("heading", { name: "Limits" }).click();
    await plan.getByLabel("Write a comment").fill("Add a row for Enterprise");
    await shoot(plan, "markdown-busy");
    await press(plan, "Cancel");
    await plan.getByRole("button", { name: /Since round/ }).click();
    await shoot(plan, "changes");
    rmSync(join(project.path, "docs/plan.md"));
    await plan.getByText("This cannot be shown").waitFor();
    await shoot(plan, "file-failed");

    const choice = await open("forum", "docs/store.html");
    await reviewed(choice).getByText("Choose Redis").click();
    await reviewed(choice).getByLabel("Log only").check();
    await shoot(choice, "html");
    const text = await open("forum", "src/session.ts");
    await sendMessage(text, "Fine.", "Send and end");
    await shoot(text, "text-ended");
    await project.commit();
    await project.json("forum", "inbox", "--ack");
  }

  if (only !== "forum") {
    const board = await open("muster");
    await shoot(board, "muster-empty");
    const dispatch = async (title: string, steps: Step[], ...flags: string[]) => {
      world.model.script(steps, { marker: title });
      return (await project.json("dispatch", title, "--model", "mock/priced", ...flags)).id as string;
    };
    const usage = (input: number) => ({ input, output: input / 10 });
    const question = "Should a failed payment keep the cart for a day, or empty it?";
    const options = ["Keep it for a day", "Empty it"].map((label) => ({ label, description: label }));
    const fix = commit({
      "src/session.ts": FIXED_SESSION,
      "test/session.test.ts": 'test("an old session is refused", () => {});\n',
    });
    const mission = await dispatch("Refuse expired sessions", [
      fix,
      say("Expired sessions are now deleted on first use.", usage(900)),
    ]);
    const landed = await dispatch("Fix the footer's links", [
      commit({ "footer.html": "<a>\n" }),
      say("Fixed.", usage(200)),
    ]);
    const scout = await dispatch(
      "Find why search is slow",
      [say("## Cause\n\nEach result loads its **reviews** in a query of its own.", usage(600))],
      "--kind",
      "scout",
    );
    const others = [
      await dispatch("Retry failed card payments", [
        tool("question", { questions: [{ question, header: "Cart", options }] }, usage(400)),
      ]),
      await dispatch("Release the SDK as 2.4.0", [shell("npm publish --access public", { usage: usage(300) })]),
      await dispatch("Translate the checkout", [httpError(401, { message: "Invalid API key", times: Infinity })]),
    ];
    await dispatch("Move product images to the CDN", [
      shell("ls src", { usage: usage(1300) }),
      shell("tail -f src/session.ts"),
    ]);
    await project.json("wait", mission, landed, scout, ...others);
    await project.json("land", landed);

    const items = [
      ["Add the orders table", ""],
      ["Import old orders", "1"],
      ["Serve /orders", "1"],
      ["Build the history page", "2, TASK-003"],
    ].map(([title, after], index) => {
      const steps =
        index < 2 ? [commit({ [`${index}.txt`]: "built\n" }), say("Built.")] : [shell("grep -rn orders src"), hold()];
      world.model.script(steps, { marker: `${title}\n\nThis is item` });
      return `- [ ] TASK-00${index + 1}: ${title}\n${after && `  - After: TASK-00${after}\n`}  - Check: test -f ${index}.txt\n  - Evidence:\n`;
    });
    const goal = "Give customers an order history";
    world.model.script(draft(items.join("")), { marker: "Plan the goal above" });
    const campaign = await project.json("campaign", "start", goal, "--quick");
    await project.json("wait", campaign.id);
    const gate = await open("forum", campaign.id);
    await reviewed(gate).getByText("Items and their checks").waitFor();
    await shoot(gate, "campaign");
    await project.json(
      "pending",
      "add",
      "Ship on Friday, or wait for the audit?",
      "--option",
      "Friday",
      "--option",
      "Wait",
    );
    await shoot(board, "muster-gate", 1400);
    await press(board, "Proceed");
    await press(board, "Friday");
    await board.locator(".node.status-done").nth(1).waitFor();

    const projectId = project.read(".git/vx-project").trim();
    for (const [index, cost] of [3.1, 7.4, 5.2, 0, 0, 9.8, 12.6, 6.9, 14.2, 8.1, 1.2, 0, 10.4].entries()) {
      const spent = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cost };
      const entries = { a: { projectId, taskId: "", soldier: "a", role: "", model: "", usage: spent, total: spent } };
      const day = localDay(new Date(Date.now() - (13 - index) * 86_400_000));
      world
        .folder(world.vxHome)
        .write({ [`ledger/days/${day}.json`]: JSON.stringify({ format: 1, entries, raised: {} }) });
    }
    await board.reload();
    await shoot(board, "muster-busy");
    await shoot(board, "muster-tall", 1120);
    await board.getByRole("button", { name: /^Refuse expired/ }).click();
    await shoot(board, "drawer");
    await board.keyboard.press("Escape");

    const diff = await open("forum", mission);
    await diff.getByText("await db.sessions.delete").click();
    await comment(diff, "A read should not write. Leave this to the nightly job.");
    await shoot(diff, "diff");
    const report = await open("forum", scout);
    await reviewed(report).getByText("Cause").waitFor();
    await shoot(report, "report");
    await press(board, "Abort");
    await press(board, "Stop its soldiers?");
    await board.getByText("aborted", { exact: true }).waitFor();
    await board.keyboard.type("/order");
    await shoot(board, "muster-filtered");
    await press(board, "Discard");
    await press(board, "Discard its work?");
    await board.getByText("No open work matches").waitFor();
    await shoot(board, "muster-unmatched");
    await board.getByLabel("Filter").fill("");
    await project.json("sentinel", "stop");
    await shoot(board, "muster-lost");
  }
} finally {
  await browser.close();
  world.close();
}
