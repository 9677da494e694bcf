import { appendFileSync, mkdtempSync, readFileSync, renameSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { providerFailure } from "../../../src/harness/detached/failure.ts";
import { readLines, secretsOf } from "../../../src/harness/detached/output.ts";
import { DetachedSoldier } from "../../../src/harness/detached/soldier.ts";
import { addUsage, NO_USAGE } from "../../../src/harness/events.ts";
import { identifyProcess } from "../../../src/process/identity.ts";
import { until } from "../../support/until.ts";

const root = mkdtempSync(join(tmpdir(), "vx-detached-"));
afterAll(() => rmSync(root, { recursive: true, force: true }));

/** The least that a harness can be: `cat` says each prompt back, which counts as one token and ends the turn. */
const echo = {
  title: "Echo",
  program: "cat",
  command: ({ program }) => ({ argv: [program] }),
  dialect: {
    notes: z.object({}),
    initialize: (conversation) => conversation.ready(),
    prompt: (conversation, message) => conversation.send(message),
    handleLine(conversation, line) {
      conversation.markHeard(line.id);
      conversation.markSaved();
      conversation.beginTurn();
      conversation.log("text", line.text);
      conversation.usage(addUsage(conversation.record.usage, { ...NO_USAGE, output: 1 }));
      // A message that a killed process never heard comes again, joined to the next.
      if (!line.text.startsWith("Keep going")) conversation.finishTurn({ kind: "finished", text: line.text });
    },
    interrupt: (conversation) => conversation.finishTurn({ kind: "interrupted" }),
  },
};

/** A soldier, and a way to replace the sentinel that follows it. */
function enlist() {
  const directory = mkdtempSync(join(root, "soldier-"));
  const env = { PATH: process.env.PATH };
  const spec = {
    key: basename(directory),
    stateDirectory: directory,
    camp: { path: directory },
    instructions: "",
    pathVariables: env,
    environment: () => env,
  };
  const post = {
    directory,
    events: [],
    problems: [],
    soldier: undefined,
    restart() {
      post.soldier?.forget();
      post.events.length = 0;
      post.soldier = new DetachedSoldier(echo, spec, (event) => post.events.push(event), {
        problem: (text) => post.problems.push(text),
      });
    },
    say: (id, text) => post.soldier.prompt({ id, text, attachments: [] }),
    reported: (shape) =>
      until(() => post.events.findLast((event) => expect.objectContaining(shape).asymmetricMatch(event))),
    supervisor: () => JSON.parse(readFileSync(join(directory, "soldier.json"), "utf8")).run.keeper.pid,
  };
  post.restart();
  onTestFinished(() => post.soldier.end());
  return post;
}

test("each message is delivered, logged and counted once, wherever the sentinel is replaced", async () => {
  const moves = fc.array(fc.constantFrom("short", "long", "repeat", "restart", "settle", "release"), { maxLength: 10 });
  const property = fc.asyncProperty(moves, async (sequence) => {
    const post = enlist();
    const sent: string[] = [];
    const settle = async () => {
      await post.soldier.watch();
      await post.reported({ type: "ended", message: `m${sent.length}` });
    };
    for (const move of ["short", ...sequence]) {
      if (move === "short" || move === "long") sent.push(`${sent.length} ${"é".repeat(move === "long" ? 100_000 : 1)}`);
      if (move === "restart") post.restart();
      else if (move === "settle") await settle();
      else if (move === "release") await settle().then(() => post.soldier.release());
      else await post.say(`m${sent.length}`, sent.at(-1));
    }
    await settle();
    const heard = (await post.soldier.log()).filter(({ kind }) => kind === "text").map(({ text }) => text);
    expect(heard.map((text) => text.slice(0, 4) + text.length)).toEqual(
      sent.map((text) => text.slice(0, 4) + text.length),
    );
    expect(post.events.findLast(({ type }) => type === "usage").usage.output).toBe(sent.length);
    await post.soldier.end();
  });
  await fc.assert(property, { seed: 4, numRuns: 25 });
});

test("a prompt that was only half written when the sentinel died arrives whole", async () => {
  const post = enlist();
  await post.say("m1", "First");
  await post.reported({ type: "ended" });
  const supervisor = post.supervisor();
  const text = "x".repeat(200_000);
  process.kill(-supervisor, "SIGSTOP");
  await post.say("m2", text);
  truncateSync(join(post.directory, "run/input"), 70_000);
  post.restart();
  process.kill(-supervisor, "SIGCONT");

  await post.say("m2", text);

  expect((await post.reported({ type: "ended", message: "m2" })).outcome.text).toHaveLength(text.length);
});

test("an end that could not be written down is reported once it can be, though the harness says no more", async () => {
  const post = enlist();
  const log = join(post.directory, "log.jsonl");
  await post.say("m1", "Last words");
  renameSync(log, `${log}.aside`);
  symlinkSync(join(post.directory, "absent/log"), log);
  await until(() => post.problems.length > 0);
  renameSync(`${log}.aside`, log);

  expect((await post.reported({ type: "ended" })).outcome.text).toBe("Last words");
  expect((await post.soldier.log()).map(({ kind }) => kind)).toEqual(["prompt", "text"]);
});

test("the same end is reported as the same turn, and a later one as another", async () => {
  const post = enlist();
  await post.say("m1", "First");
  const first = await post.reported({ type: "ended" });
  post.restart();
  await post.soldier.watch();
  expect(await post.reported({ type: "ended" })).toEqual(first);
  await post.say("m2", "Second");
  expect((await post.reported({ type: "ended", message: "m2" })).turn).not.toBe(first.turn);
});

test("a soldier killed with its supervisor has crashed, unless nobody saw it happen, as in a reboot", async () => {
  const post = enlist();
  await post.say("m1", "Keep going");
  process.kill(-post.supervisor(), "SIGKILL");
  expect((await post.reported({ type: "ended" })).outcome.failure.cause).toBe("crash");

  await post.say("m2", "Keep going");
  const supervisor = post.supervisor();
  post.restart();
  process.kill(-supervisor, "SIGKILL");
  await until(() => !identifyProcess(supervisor));
  await post.soldier.watch();
  expect(post.events.at(-1)).toMatchObject({ type: "vanished", resumable: true });
});

test("lines come out whole however the bytes were written, with secrets blanked in the file too", () => {
  const secret = "sk-made-up-0123456789";
  const lines = fc.array(fc.oneof(fc.string({ unit: "grapheme" }), fc.constant(`key=${secret}\u2028`)));
  let files = 0;
  const property = fc.property(lines, fc.integer({ min: 1, max: 40 }), (texts, step) => {
    const path = join(root, `lines-${files++}`);
    const written = texts.map((text) => `${text.replaceAll("\n", "")}\n`);
    const bytes = Buffer.from(written.join(""));
    const read: string[] = [];
    appendFileSync(path, "");
    for (let at = 0, offset = 0; at < bytes.length; at += step) {
      appendFileSync(path, bytes.subarray(at, at + step));
      for (const [line, next] of readLines(path, offset, secretsOf({ A_KEY: secret, B_KEY: "type", C: "key" }))) {
        read.push(line);
        offset = next;
      }
    }
    expect(read).toEqual(written.map((line) => line.replace(secret, "*".repeat(secret.length))));
    expect(readFileSync(path, "utf8")).toBe(read.join(""));
  });
  fc.assert(property, { seed: 4, numRuns: 50 });
});

test.each([
  ["You exceeded your current quota", 429, "quota"],
  ["Your credit balance is too low", 400, "quota"],
  ['429 {"type":"error"}', null, "rate_limit"],
  ["Rate limit reached. Add a payment method at /account/billing to raise it.", 429, "rate_limit"],
  ["unexpected status 401 Unauthorized", null, "auth"],
  ["No API key found for openai", null, "auth"],
  ["Overloaded", 529, "outage"],
  ["Connection error.", null, "outage"],
  ["The model `gpt-0` does not exist", 400, "model"],
  ["The prompt is too long: 500 tokens over", 400, "other"],
])("%s is typed by its status and words", (message, status, cause) => {
  expect(providerFailure(message, status).cause).toBe(cause);
});
