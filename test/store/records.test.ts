import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { FORMAT } from "../../src/store/format.ts";
import { Records } from "../../src/store/records.ts";

function open(options?) {
  const directory = mkdtempSync(join(tmpdir(), "vx-records-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return new Records(directory, z.object({ name: z.string() }), { info() {}, problem() {} }, options);
}

test("a record comes back whatever its id, and only its owner can read it", () => {
  const records = open();
  records.write("../a/é", { name: "x" });

  expect(records.ids()).toEqual(["../a/é"]);
  expect(records.read("../a/é")).toEqual({ name: "x" });
  expect(statSync(join(records.directory, "..%2Fa%2F%C3%A9.json")).mode & 0o777).toBe(0o600);
});

test.each(['{"format":1,"na', '{"format":1,"name":7}', "", "null", '{"name":"x"}'])(
  "the damaged record %j is set aside whole",
  (text) => {
    const records = open();
    writeFileSync(join(records.directory, "a.json"), text);

    expect(records.readAll()).toEqual([]);
    records.write("a", { name: "new" });
    expect(records.damaged().map((path) => readFileSync(path, "utf8"))).toEqual([text]);
  },
);

test("a record of an older format is migrated, and its file is left alone until it changes", () => {
  const records = open({ migrations: { 1: ({ title }) => ({ name: title }) } });
  const path = join(records.directory, "a.json");
  writeFileSync(path, '{"format":1,"title":"x"}');

  expect(records.read("a")).toEqual({ name: "x" });
  expect([readFileSync(path, "utf8"), records.damaged()]).toEqual(['{"format":1,"title":"x"}', []]);
  records.write("a", { name: "y" });
  expect(JSON.parse(readFileSync(path, "utf8"))).toEqual({ format: FORMAT, name: "y" });
  expect(records.read("a")).toEqual({ name: "y" });
});

test("a kind of record that has not changed since format 1 needs no migration", () => {
  const records = open();
  writeFileSync(join(records.directory, "a.json"), '{"format":1,"name":"x"}');

  expect(records.read("a")).toEqual({ name: "x" });
});

test("a record of a newer vx is refused and left where it is", () => {
  const records = open();
  writeFileSync(join(records.directory, "a.json"), '{"format":999}');

  expect(() => records.read("a")).toThrow(/newer vx/);
  expect(records.ids()).toEqual(["a"]);
});

test("a damaged record goes on from its spare copy, and a removed one leaves none", async () => {
  const records = open({ spare: true });
  records.write("a", { name: "old" });
  records.write("a", { name: "new" });
  records.write("b", { name: "b" });
  records.remove("b");
  await new Promise(setImmediate);
  writeFileSync(join(records.directory, "a.json"), "{");

  expect(records.readAll()).toEqual([{ name: "new" }]);
  expect(records.damaged().map((path) => readFileSync(path, "utf8"))).toEqual(["{"]);
  expect(readdirSync(records.directory).filter((name) => name.startsWith("b"))).toEqual([]);
  await new Promise(setImmediate);
});
