import { chromium, type Page } from "playwright-core";
import { systemProgram } from "./programs.ts";
import type { World } from "./world.ts";

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** The Chromium on `PATH`, with the world's `HOME`, so that it ends with the world. */
export async function launchBrowser(world: World) {
  const browser = await chromium.launch({
    executablePath: systemProgram("chromium"),
    args: FLAGS,
    env: { HOME: world.home, PATH: "/usr/local/bin:/usr/bin:/bin" },
  });
  return {
    close: () => browser.close(),
    closePages: () => Promise.all(browser.contexts().map((context) => context.close())),
    /** In a browser profile of its own. `errors` collects the page's uncaught exceptions. */
    async open(url: string, options: Parameters<typeof browser.newPage>[0] = {}) {
      const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
      const errors: Error[] = [];
      page.setDefaultTimeout(90_000);
      page.on("pageerror", (error) => errors.push(error));
      await page.goto(url);
      return Object.assign(page, { errors });
    },
  };
}

/** The reviewed page, in its sandbox. */
export const reviewed = (page: Page) => page.frameLocator("iframe.shown");

export const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();

/** Writes into the comment box that a click has opened, and queues the comment. */
export async function comment(page: Page, text: string) {
  await page.getByLabel("Write a comment").fill(text);
  await press(page, "Add comment");
}

export async function sendMessage(page: Page, text: string, button = "Send") {
  await page.getByLabel(/^Message the/).fill(text);
  await press(page, button);
}
