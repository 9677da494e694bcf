import { expect, test } from "vitest";
import { Pending } from "../../src/commander/pending.ts";
import { fileWorld } from "../support/index.ts";

const world = await fileWorld();

test("questions outlast the sentinel, stay in their project, and are cleared by a prefix", async () => {
  const [project, other] = [await world.project(), await world.project()];
  const asked = await project.json(
    "pending",
    "add",
    "Land it?",
    "--option",
    "Yes",
    "--option",
    "No",
    "--recommend",
    "1",
  );
  await project.json("pending", "add", "-", { input: "\ufeffWhich \x1b[31mcolour?\r\nAny.\r\n" });
  expect((await project.json("pending", "add", "Land it?", "--option", "Yes", "--recommend", "1")).id).toBe(asked.id);
  await project.json("sentinel", "stop");

  const { stdout } = await project.vx("pending", "list");
  expect(stdout).toContain("  Land it?\n  1. Yes (recommended)\n");
  expect(stdout).toContain("  Which colour?\n  Any.\n");
  expect(await other.json("pending", "list")).toEqual({ pending: [] });
  expect((await other.vx("pending", "clear", asked.id, "--json")).errorCode).toBe("unknown_question");
  expect((await project.vx("pending", "clear", asked.id, "nonsense", "--json")).errorCode).toBe("unknown_question");

  expect((await project.json("pending", "clear", asked.id.slice(0, 5))).cleared).toMatchObject([{ text: "Land it?" }]);
  expect((await project.vx("pending", "clear", "--all")).stdout).toBe("Cleared 1 question.\n");
});

test("a bad question is refused and leaves nothing", async () => {
  const project = await world.project();
  const codes = [
    ["add", " "],
    ["add", "Q", "--recommend", "1"],
    ["add", "Q", "--option", ""],
    ["add", "x".repeat(4001)],
    ["clear"],
    ["lst"],
  ];
  const results = await Promise.all(codes.map((words) => project.vx("pending", ...words, "--json")));
  expect(results.map(({ errorCode }) => errorCode)).toEqual([
    "empty_text",
    ...Array(3).fill("invalid_question"),
    "usage",
    "usage",
  ]);
  expect(await project.json("pending")).toEqual({ pending: [] });
});

test("an answer is owed to the commander, also after a restart, until it has been delivered", () => {
  const offers: { text: string; delivered(): void }[] = [];
  const wakes = { offer: ({ text }, delivered) => offers.push({ text, delivered }), withdraw() {} };
  const open = () => new Pending({ home: world.folder("unit").path, log: { problem() {} }, wakes } as never);
  const { id } = open().add({
    projectId: "p",
    commander: "c",
    text: "Which?",
    options: ["Red", "Blue"],
    recommended: null,
  });
  open().answer(id, "2");
  expect(() => open().answer(id, "1")).toThrow("no longer open");
  expect(open().list("p")).toEqual([]);

  open().start();
  expect(offers.map(({ text }) => text)).toEqual(Array(2).fill(expect.stringContaining("They answer:\n> Blue\n")));
  offers[1].delivered();
  expect(open().all("p")).toEqual([]);
});
