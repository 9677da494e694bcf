import { expect, test } from "vitest";
import { createCommander } from "../../src/harness/codex/commander.ts";
import type { Inbox } from "../../src/harness/commander.ts";
import { fileWorld } from "../support/index.ts";

const world = await fileWorld({ harnesses: ["codex"] });
const address = { session: "01a2d62b-ea6e-7292-af4b-ba94078e496d", pathVariables: world.env, program: null };
/** Each is that of another run of the sentinel. */
const inbox = () => createCommander({ home: world.vxHome, log: console as never }).inbox as Inbox;

test("a thread that Codex does not know is gone", async () => {
  expect(await inbox().post(address, { id: "a", text: "News" })).toEqual({
    kind: "gone",
    reason: "its session was deleted",
  });
});

test("a message is queued once however often it is posted, and again only after a failure", async () => {
  const message = { id: "b", text: "--$(touch hacked)" };
  world.install("codex", "echo no space >&2; exit 1");
  expect(await inbox().post(address, message)).toEqual({ kind: "refused", reason: "`codex queue` failed: no space" });

  world.install("codex", 'echo "$3" >> "$HOME/queued"');
  await Promise.all([inbox().post(address, message), inbox().post(address, message)]);
  expect(await inbox().post(address, message)).toEqual({ kind: "delivered" });
  expect(world.folder("home").read("queued")).toBe("--message=--$(touch hacked)\n");
});
