import { chmodSync, existsSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Git } from "../../src/git/git.ts";
import { fileWorld, until } from "../support/index.ts";
import { newField } from "./services.ts";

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
  test("a struck camp is reused with its dependencies and caches, and nothing else of its last task", async () => {
    const { runs, ...options } = countingSetup();
    const field = await newField(world, options);
    const first = await field.pitch();
    expect(first.folder.read("port.local")).toBe(`${first.camp.port}\n`);
    await first.folder.commit({ work: "work", "deps/built": "", "notes.log": "", ".env": "the soldier's" });
    await first.strike();
    const tip = await field.checkout.commit({ newer: "" });

    const { camp, folder } = await field.pitch();
    expect(camp).toMatchObject({ path: first.camp.path, baseCommit: tip });
    expect(["deps/built", "port.local", "newer"].filter((name) => !folder.has(name))).toEqual([]);
    expect(["work", "notes.log", ".env"].filter((name) => folder.has(name))).toEqual([]);
    expect(await folder.git("reflog")).not.toContain("Change files");
    expect(runs()).toBe(1);
  });

  test("of ignored folders only dependencies and caches stay, also those that ignore themselves", async () => {
    const field = await newField(world, { files: { ".gitignore": "node_modules/\ndist/\nnotes/\n*.tsbuildinfo\n" } });
    const first = await field.pitch();
    const stay = ["node_modules/a/index.js", ".venv/pyvenv.cfg", ".venv/lib/a.py", ".pytest_cache/v/a"];
    const go = ["dist/old.js", "notes/plan.md", "a.tsbuildinfo", "scratch/a"];
    first.folder.write(Object.fromEntries([...stay, ...go].map((name) => [name, name])));
    for (const folder of [".venv", ".pytest_cache", "scratch"]) first.folder.write({ [`${folder}/.gitignore`]: "*\n" });
    first.folder.write({ "new/.gitignore": "out\n", "new/out": "" });
    await first.strike();

    const next = await field.pitch();
    expect([...stay, ...go, "new"].filter((name) => next.folder.has(name))).toEqual(stay);
    expect(await next.folder.git("status", "--porcelain")).toBe("");
    expect(await field.checkout.git("for-each-ref", "refs/vx/rescue/camp-*")).toBe("");
  });

  test("it runs again when the last task has changed or removed what it made", async () => {
    const setup = "mkdir -p deps dist; echo fresh | tee db.local dist/a > deps/a";
    const field = await newField(world, {
      files: { ".gitignore": "deps/\ndist/\n*.local\n" },
      config: { camp: { setup } },
    });
    let task = await field.pitch();
    for (const spoil of ["echo used > db.local", "echo used | tee dist/a > dist/b", "rm -r deps"]) {
      await task.folder.run("sh", ["-c", spoil]);
      await task.strike();
      task = await field.pitch();
      expect((await task.folder.run("sh", ["-c", "cat db.local dist/* deps/a"])).stdout).toBe("fresh\n".repeat(3));
    }
  });

  test("it runs again when the base or the last task has changed an input", async () => {
    const { runs, ...options } = countingSetup();
    const field = await newField(world, options);
    await (await field.pitch()).strike();
    await field.checkout.commit({ lock: "2" });
    const second = await field.pitch();
    expect(second.folder.read("deps/lock")).toBe("2");

    second.folder.write({ lock: "3", "deps/lock": "3" });
    await second.strike();
    expect((await field.pitch()).folder.read("deps/lock")).toBe("2");
    expect(runs()).toBe(3);
  });

  test("inputs may be patterns at any depth, and where none are named every file is one", async () => {
    for (const [setupInputs, expected] of [
      [["./**/*.lock"], 2],
      [[], 3],
    ] as const) {
      const { runs, ...options } = countingSetup({ setupInputs });
      const field = await newField(world, options);
      for (const files of [{}, {}, { "a/b/c.lock": "" }, { "a/other": "" }]) {
        await field.checkout.commit(files);
        await (await field.pitch()).strike();
      }
      expect(runs()).toBe(expected);
    }
  });

  test("a failure carries its output, and leaves no camp or branch", async () => {
    const field = await newField(world, { config: { camp: { setup: "echo no such package; exit 7" } } });
    const progress: string[] = [];
    await expect(field.pitch({ progress: (text: string) => progress.push(text) })).rejects.toMatchObject({
      code: "setup_failed",
      message: expect.stringMatching(/exited with code 7\.\nno such package$/),
    });
    expect(progress.join("\n")).toContain("ProjectContext up the camp");
    expect((await field.checkout.git("worktree", "list")).split("\n")).toHaveLength(1);
    expect(await field.checkout.git("branch", "--list", "vx/*")).toBe("");
    expect(await field.camps.pool(field.context.project)).toEqual({ spares: 0, inUse: 0, bytes: 0 });
  });

  test("an abort ends it, and leaves no camp", async () => {
    const field = await newField(world, { config: { camp: { setup: "echo started; sleep 600" } } });
    const stop = new AbortController();
    const progress = (text: string) => text.endsWith(": started") && stop.abort(new Error("stopped"));
    await expect(field.pitch({ progress, signal: stop.signal })).rejects.toThrow("stopped");
    expect((await field.checkout.git("worktree", "list")).split("\n")).toHaveLength(1);
  });

  test("what it leaves that git does not ignore is nobody's work, until someone changes it", async () => {
    const field = await newField(world, { config: { camp: { setup: "echo x >> README.md; echo x > generated" } } });
    const task = await field.pitch();
    expect(await task.inspect()).toMatchObject({ dirtyPaths: [] });
    expect(await field.camps.diff(field.context, task.camp)).toBe("");
    await task.assertLanded();
    task.folder.write({ generated: "by the soldier" });
    expect(await task.inspect()).toMatchObject({ dirtyPaths: ["generated"] });
    await task.strike();
    expect((await field.pitch()).folder.read("generated")).toBe("x\n");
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
    const first = await field.pitch();
    first.folder.write({ ".env": "2", ".env.link": "changed" });
    await first.strike();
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
    field.checkout.write({ ".env": "old" });
    await field.pitch({ spares: true });
    await field.camps.tend(field.context.project.id);
    expect(new Set(field.warmed).size).toBe(2);
    expect(await field.camps.pool(field.context.project)).toMatchObject({ spares: 2, inUse: 1 });

    field.checkout.write({ ".env": "newer" });
    const { camp, folder } = await field.pitch();
    expect(field.warmed).toContain(camp.path);
    expect(folder.read(".env")).toBe("newer");
    expect([runs(), field.problems]).toEqual([3, []]);
  });

  test("a dispatch into one takes two git commands, and the proof of commits that were anticipated takes one", async () => {
    const field = await newField(world, countingSetup({ copy: [".env"] }));
    field.checkout.write({ ".env": "" });
    await field.checkout.git("pack-refs", "--all");
    await (await field.pitch({ spares: true })).strike();
    await field.camps.tend(field.context.project.id);
    const attempt = vi.spyOn(Git.prototype, "attempt");
    onTestFinished(() => attempt.mockRestore());
    const commands = () => attempt.mock.calls.splice(0).map(([args]) => args[0]);

    const task = await field.pitch();
    expect(commands()).toEqual(["status", "switch"]);
    await task.folder.commit({ a: "a\n" });
    field.camps.anticipate(field.context, task.camp);
    expect(commands()).toEqual(["log"]);
    expect(await task.inspect()).toMatchObject({ changedPaths: ["a"] });
    expect(commands()).toEqual(["status"]);

    await field.checkout.git("merge", "-q", task.camp.branch);
    expect(await task.inspect()).toMatchObject({ changedPaths: [] });
  });

  test("a dispatch takes over the spare that is being set up", async () => {
    const [gate, started] = [join(world.root, "gate"), join(world.root, "started")];
    const setup = `echo >> ${started}; until test -e ${gate}; do sleep 0.02; done`;
    const field = await newField(world, { config: { camp: { setup } } });
    world.folder(world.root).write({ gate: "" });
    await field.pitch({ spares: true });
    rmSync(gate);
    void field.camps.tend(field.context.project.id);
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
    await field.camps.tend(field.context.project.id);
    await field.camps.stop();
    expect([world.folder(field.warmed[0]).has("newer"), field.problems]).toEqual([true, []]);
  });

  test("a forecast keeps more ready, until it is withdrawn", async () => {
    const field = await newField(world);
    const { project } = field.context;
    await field.pitch({ spares: true });
    for (const [count, spares] of [
      [5, 5],
      [0, 3],
    ]) {
      field.camps.forecast(project.id, "campaign", count);
      await field.camps.tend(project.id);
      expect(await field.camps.pool(project)).toMatchObject({ spares });
    }
    expect(new Set(field.warmed).size).toBe(5);
    await field.camps.stop();
  });

  test("a spare that was deleted by hand is made again", async () => {
    const field = await newField(world);
    const first = await field.pitch();
    await first.strike();
    rmSync(first.camp.path, { recursive: true });
    expect(existsSync(join((await field.pitch()).camp.path, "README.md"))).toBe(true);
  });

  test.each([
    ["hid a deletion", "git update-index --skip-worktree README.md; rm README.md"],
    ["changed its git settings", "git config extensions.worktreeConfig true; git config --worktree user.name Soldier"],
  ])("the next task notices nothing of one that %s", async (_, script) => {
    const field = await newField(world);
    const first = await field.pitch();
    await first.folder.run("sh", ["-c", script]);
    await first.strike();
    const { folder } = await field.pitch();
    expect([folder.has("README.md"), await folder.git("config", "user.name")]).toEqual([true, "Tester"]);
  });

  test("an index that a power cut has emptied stops neither a strike nor a dispatch", async () => {
    const field = await newField(world);
    const first = await field.pitch();
    const cut = () => world.folder(first.camp.gitDir).write({ index: "" });
    cut();
    expect(await first.strike()).toBeNull();
    cut();
    expect(await (await field.pitch()).inspect()).toMatchObject({ dirtyPaths: [] });
  });

  test("a borrowed camp has exactly the commit's files, and is given back even after a failure", async () => {
    const field = await newField(world);
    const commit = await field.checkout.commit({ a: "a" });
    await field.checkout.commit({ b: "b" });
    const failing = field.camps.borrow(field.context, commit, async ({ path }) => {
      world.folder(path).write({ litter: "" });
      throw new Error(await world.folder(path).git("ls-files"));
    });
    await expect(failing).rejects.toThrow(/^README.md\na$/);
    expect((await field.pitch()).folder.has("litter")).toBe(false);
    expect(await field.checkout.git("for-each-ref", "refs/vx")).toBe("");
  });
});
