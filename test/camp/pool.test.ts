import { chmodSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Git } from "../../src/git/git.ts";
import { Drivers } from "../../src/worker/drivers.ts";
import { fileWorld, until } from "../support/index.ts";
import { newField, sh } from "./services.ts";

const world = await fileWorld();
const IGNORE = { ".gitignore": "deps/\n.env*\n*.log\n*.local\nsecrets/\n" };

let counters = 0;
function countingSetup(more = {}) {
  const log = join(world.root, `setups-${++counters}`);
  const setup = `echo >> ${log}; mkdir -p deps; cp lock deps/lock; echo $VX_PORT > port.local`;
  const config = { camp: { setup, setupInputs: ["lock"], ...more } };
  return { config, files: { ...IGNORE, lock: "1" }, runs: () => readFileSync(log, "utf8").length };
}

describe("set-up", () => {
  test("a task finds nothing of the last one, not even in its dependencies", async () => {
    const { runs, ...options } = countingSetup();
    const field = await newField(world, options);
    const first = await field.pitch();
    expect(first.folder.read("port.local")).toBe(`${first.camp.port}\n`);
    await first.folder.commit({ work: "work", "deps/built": "", "deps/lock": "edited", ".env": "the soldier's" });
    await first.folder.git("config", "user.name", "Soldier");
    await first.strike();
    const tip = await field.checkout.commit({ newer: "" });

    const { camp, folder } = await field.pitch();
    expect(camp).toMatchObject({ baseCommit: tip });
    expect(["work", "deps/built", ".env"].filter((name) => folder.has(name))).toEqual([]);
    expect([folder.read("deps/lock"), await folder.git("config", "user.name"), runs()]).toEqual(["1", "Tester", 2]);
  });

  test("a spare is set up again only when the base has changed an input", async () => {
    const { runs, ...options } = countingSetup();
    const field = await newField(world, options);
    await field.pitch({ spares: true });
    await field.makeSpares();
    await field.checkout.commit({ other: "" });
    expect((await field.pitch({ spares: true })).folder.has("other")).toBe(true);
    expect(runs()).toBe(2);

    await field.makeSpares();
    await field.checkout.commit({ lock: "2" });
    expect((await field.pitch()).folder.read("deps/lock")).toBe("2");
    expect(runs()).toBe(4);
  });

  test.each([
    ["may be patterns at any depth", ["./**/*.lock"], 3],
    ["are all files where none are named", [], 4],
  ])("inputs %s", async (_, setupInputs, expected) => {
    const { runs, ...options } = countingSetup({ setupInputs });
    const field = await newField(world, options);
    await field.pitch({ spares: true });
    for (const files of [{}, {}, { "a/b/c.lock": "" }, { "a/other": "" }]) {
      await field.checkout.commit(files);
      await field.makeSpares();
    }
    expect(runs()).toBe(expected);
  });

  test("a failure carries its output, and leaves no camp or branch", async () => {
    const field = await newField(world, { config: { camp: { setup: "echo no such package; exit 7" } } });
    const progress: string[] = [];
    await expect(field.pitch({ progress: (text: string) => progress.push(text) })).rejects.toMatchObject({
      code: "setup_failed",
      message: expect.stringMatching(/exited with code 7\.\nno such package$/),
    });
    expect(progress.join("\n")).toContain("Setting up the camp");
    expect(await field.checkout.git("branch", "--list", "vx/*")).toBe("");
    expect(await field.summarize()).toEqual({ spares: 0, inUse: 0, bytes: 0 });
  });

  test("an abort ends it, and leaves no camp", async () => {
    const field = await newField(world, { config: { camp: { setup: "echo started; sleep 600" } } });
    const stop = new AbortController();
    const progress = (text: string) => text.endsWith(": started") && stop.abort(new Error("stopped"));
    await expect(field.pitch({ progress, signal: stop.signal })).rejects.toThrow("stopped");
    expect(await field.summarize()).toMatchObject({ spares: 0, inUse: 0 });
  });

  test("what it leaves that git does not ignore is nobody's work, until someone changes it", async () => {
    const field = await newField(world, { config: { camp: { setup: "echo x >> README.md; echo x > generated" } } });
    const task = await field.pitch();
    expect(await task.inspect()).toMatchObject({ dirtyPaths: [] });
    expect(await task.opened.diff()).toBe("");
    await task.assertLanded();
    task.folder.write({ generated: "by the soldier" });
    expect(await task.inspect()).toMatchObject({ dirtyPaths: ["generated"] });
    expect(await field.checkout.git("diff", "--name-only", "main", await task.strike())).toBe("generated");
  });

  test("it does not run in a repository that the person has not trusted", async () => {
    const field = await newField(world, { config: { camp: { setup: "touch ran" } } });
    field.projects.setTrusted(field.context.project, false);
    expect((await field.pitch()).folder.has("ran")).toBe(false);
  });
});

describe("copies", () => {
  const list = (folder) => folder.git("ls-files", "--others");

  test.each([
    ["plain", (text: string) => Buffer.from(text)],
    ["CRLF and a BOM", (text: string) => Buffer.from(`\ufeff${text.replaceAll("\n", " \r\n")}`)],
    ["UTF-16", (text: string) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ])(".worktreeinclude and camp.copy name ignored files only (%s)", async (_, encode) => {
    const include = encode(".env*\n# a comment\n!.env.prod\n/secrets/\n!secrets/root.key\nuntracked\nREADME.md\n");
    const field = await newField(world, {
      files: { ...IGNORE, ".worktreeinclude": include, "README.md": "committed", "app/a": "" },
      config: { camp: { copy: ["./deps/x/*.json", "only/é.local", "../outside", "absent", "app/(auth)/*.log"] } },
    });
    const wanted = [".env", "app/(auth)/a.log", "app/.env.test", "deps/x/a.json", "only/é.local", "secrets/a/key"];
    const unwanted = [".env.prod", "deps/y/.env", "deps/x/b.txt", "only/b.local", "secrets/root.key", "untracked"];
    field.checkout.write(Object.fromEntries([...wanted, ...unwanted, "README.md"].map((name) => [name, name])));

    const { folder } = await field.pitch();
    await folder.git("config", "core.quotePath", "false");
    expect((await list(folder)).split("\n")).toEqual(wanted);
    expect(folder.read("README.md")).toBe("committed");
  });

  test("each task gets them as they are now, with their mode, and a link's content in place of the link", async () => {
    const field = await newField(world, { files: IGNORE, config: { camp: { copy: [".env*"] } } });
    field.checkout.write({ ".env": "1", ".env.old": "", "../shared.env": "shared" });
    chmodSync(join(field.checkout.path, ".env"), 0o600);
    symlinkSync("../shared.env", join(field.checkout.path, ".env.link"));
    const first = await field.pitch({ spares: true });
    first.folder.write({ ".env": "2", ".env.link": "changed" });
    const [spare] = await field.makeSpares();
    spare.write({ ".env": "3" });
    rmSync(join(field.checkout.path, ".env.old"));

    const { folder } = await field.pitch();
    expect([folder.read(".env"), folder.read(".env.link"), folder.has(".env.old")]).toEqual(["1", "shared", false]);
    expect(statSync(join(folder.path, ".env")).mode & 0o777).toBe(0o600);
  });

  test("plain paths need not be ignored or there, and never reach outside the checkout", async () => {
    const copy = [".env", "README.md", "untracked", "absent", "../outside.local", "link/a.local", "deps/a"];
    const field = await newField(world, { files: IGNORE, config: { camp: { copy } } });
    symlinkSync("deps", join(field.checkout.path, "link"));
    await field.checkout.commit({ "README.md": "committed" });
    const names = [".env", "README.md", "untracked", "../outside.local", "deps/a", "deps/a.local"];
    field.checkout.write(Object.fromEntries(names.map((name) => [name, "mine"])));

    const { folder } = await field.pitch();
    expect(await list(folder)).toBe(".env\ndeps/a");
    expect([folder.read("README.md"), folder.has("../outside.local")]).toEqual(["committed", false]);
  });

  test("a file that the camp would not ignore stays behind, so that no soldier commits it", async () => {
    const field = await newField(world, { config: { camp: { copy: [".env"] } } });
    field.checkout.write({ ...IGNORE, ".env": "secret" });
    expect((await field.pitch()).folder.has(".env")).toBe(false);
  });
});

describe("spares", () => {
  test("after a dispatch they are made, set up and opened, and a dispatch into one runs no set-up", async () => {
    const { runs, ...options } = countingSetup({ spares: 2, copy: [".env"] });
    const field = await newField(world, options);
    const warmed: string[] = [];
    const driver = { warm: async ({ directory }) => void warmed.push(directory) };
    const drivers = vi.spyOn(Drivers.prototype, "get").mockResolvedValue(driver as never);
    onTestFinished(() => drivers.mockRestore());
    field.checkout.write({ ".env": "old" });
    await field.pitch({ spares: true });
    await field.makeSpares();
    expect(new Set(warmed).size).toBe(2);
    expect(await field.summarize()).toMatchObject({ spares: 2, inUse: 1 });

    field.checkout.write({ ".env": "newer" });
    const { camp, folder } = await field.pitch();
    expect(warmed).toContain(camp.path);
    expect(folder.read(".env")).toBe("newer");
    expect([runs(), field.problems]).toEqual([3, []]);
  });

  test("a dispatch into one takes three git commands, and the proof of commits that were read before takes one", async () => {
    const field = await newField(world, countingSetup({ copy: [".env"] }));
    field.checkout.write({ ".env": "" });
    await field.checkout.git("pack-refs", "--all");
    await (await field.pitch({ spares: true })).strike();
    await field.makeSpares();
    const attempt = vi.spyOn(Git.prototype, "attempt");
    onTestFinished(() => attempt.mockRestore());
    const commands = () => attempt.mock.calls.splice(0).map(([args]) => args[0]);

    const task = await field.pitch();
    await task.prepareTurn();
    expect(commands()).toEqual(["for-each-ref", "config", "status"]);
    await task.folder.commit({ a: "a\n" });
    await task.inspect();
    expect(commands().sort()).toEqual(["log", "status"]);
    expect(await task.inspect()).toMatchObject({ changedPaths: ["a"] });
    expect(commands()).toEqual(["status"]);

    await task.sync();
    commands();
    await task.sync();
    expect(commands()).toEqual([]);
  });

  test("a dispatch takes over the spare that is being set up", async () => {
    const [gate, started] = [join(world.root, "gate"), join(world.root, "started")];
    const setup = `echo >> ${started}; until test -e ${gate}; do sleep 0.02; done`;
    const field = await newField(world, { config: { camp: { setup } } });
    world.folder(world.root).write({ gate: "" });
    await field.pitch({ spares: true });
    rmSync(gate);
    void field.makeSpares();
    await until(() => readFileSync(started, "utf8").length === 2);

    await field.pitch({ progress: () => world.folder(world.root).write({ gate: "" }) });
    expect(readFileSync(started, "utf8")).toHaveLength(2);
  });

  test("spares follow the checkout once the last task's base is gone", async () => {
    const field = await newField(world);
    await field.checkout.git("branch", "brief");
    await field.pitch({ base: "brief", spares: true });
    await field.checkout.git("branch", "-D", "brief");
    await field.checkout.commit({ newer: "" });
    const [spare] = await field.makeSpares();
    expect([spare.has("newer"), field.problems]).toEqual([true, []]);
  });

  test("a forecast keeps more ready, until it is withdrawn", async () => {
    const field = await newField(world);
    const { project } = field.context;
    await field.pitch({ spares: true });
    for (const [count, spares] of [
      [5, 5],
      [0, 1],
    ]) {
      field.camps.spares.forecast(project.id, "campaign", count);
      await field.makeSpares();
      expect(await field.summarize()).toMatchObject({ spares });
    }
  });

  test.each([
    ["was deleted by hand", "rm -rf $PWD"],
    ["has lost its git folder", "rm -rf .git"],
    ["has lost its mirror", 'rm -rf "$(dirname "$(cat .git/objects/info/alternates)")"'],
    ["has an index that a power cut emptied", ": > .git/index"],
  ])("a spare that %s does not stop a dispatch", async (_, damage) => {
    const field = await newField(world);
    await field.pitch({ spares: true });
    await sh((await field.makeSpares())[0], damage);
    const task = await field.pitch();
    expect(task.folder.has("README.md")).toBe(true);
    expect(await task.inspect()).toMatchObject({ dirtyPaths: [] });
  });

  test("an index that a power cut has emptied does not stop a strike", async () => {
    const task = await (await newField(world)).pitch();
    task.folder.write({ ".git/index": "" });
    expect(await task.strike()).toBeNull();
  });

  test("a camp for checks has exactly the commit's files, and is removed even after a failure", async () => {
    const field = await newField(world);
    const commit = await field.checkout.commit({ a: "a" });
    await field.checkout.commit({ b: "b" });
    const runs = await field.camps.runChecks(field.context, commit, [["list", "ls; touch litter; false"]]);
    expect(runs).toMatchObject([{ ok: false, output: expect.stringMatching(/^README.md\na\s*$/) }]);
    expect(await field.summarize()).toMatchObject({ spares: 0, inUse: 0 });
    expect(await field.checkout.git("for-each-ref", "refs/vx")).toBe("");
  });
});
