import { chmodSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Git } from "../../src/git/git.ts";
import { Drivers } from "../../src/worker/drivers.ts";
import { fileWorld, until } from "../support/index.ts";
import { newServices, sh } from "./services.ts";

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
    const services = await newServices(world, options);
    const first = await services.createCamp();
    expect(first.folder.read("port.local")).toBe(`${first.camp.port}\n`);
    await first.folder.commit({ work: "work", "deps/built": "", "deps/lock": "edited", ".env": "the soldier's" });
    await first.folder.git("config", "user.name", "Soldier");
    await first.strike();
    const tip = await services.checkout.commit({ newer: "" });

    const { camp, folder } = await services.createCamp();
    expect(camp).toMatchObject({ baseCommit: tip });
    expect(["work", "deps/built", ".env"].filter((name) => folder.has(name))).toEqual([]);
    expect([folder.read("deps/lock"), await folder.git("config", "user.name"), runs()]).toEqual(["1", "Tester", 2]);
  });

  test("a spare is set up again only when the base has changed an input", async () => {
    const { runs, ...options } = countingSetup();
    const services = await newServices(world, options);
    await services.createCamp({ spares: true });
    await services.makeSpares();
    await services.checkout.commit({ other: "" });
    expect((await services.createCamp({ spares: true })).folder.has("other")).toBe(true);
    expect(runs()).toBe(2);

    await services.makeSpares();
    await services.checkout.commit({ lock: "2" });
    expect((await services.createCamp()).folder.read("deps/lock")).toBe("2");
    expect(runs()).toBe(4);
  });

  test.each([
    ["may be patterns at any depth", ["./**/*.lock"], 3],
    ["are all files where none are named", [], 4],
  ])("inputs %s", async (_, setupInputs, expected) => {
    const { runs, ...options } = countingSetup({ setupInputs });
    const services = await newServices(world, options);
    await services.createCamp({ spares: true });
    for (const files of [{}, {}, { "a/b/c.lock": "" }, { "a/other": "" }]) {
      await services.checkout.commit(files);
      await services.makeSpares();
    }
    expect(runs()).toBe(expected);
  });

  test("a failure carries its output, and leaves no camp or branch", async () => {
    const services = await newServices(world, { config: { camp: { setup: "echo no such package; exit 7" } } });
    const progress: string[] = [];
    await expect(services.createCamp({ progress: (text: string) => progress.push(text) })).rejects.toMatchObject({
      code: "setup_failed",
      message: expect.stringMatching(/exited with code 7\.\nno such package$/),
    });
    expect(progress.join("\n")).toContain("Setting up the camp");
    expect(await services.checkout.git("branch", "--list", "vx/*")).toBe("");
    expect(await services.summarize()).toEqual({ spares: 0, inUse: 0, bytes: 0 });
  });

  test("an abort ends it, and leaves no camp", async () => {
    const services = await newServices(world, { config: { camp: { setup: "echo started; sleep 600" } } });
    const stop = new AbortController();
    const progress = (text: string) => text.endsWith(": started") && stop.abort(new Error("stopped"));
    await expect(services.createCamp({ progress, signal: stop.signal })).rejects.toThrow("stopped");
    expect(await services.summarize()).toMatchObject({ spares: 0, inUse: 0 });
  });

  test("what it leaves that git does not ignore is nobody's work, until someone changes it", async () => {
    const services = await newServices(world, {
      config: { camp: { setup: "echo x >> README.md; echo x > generated" } },
    });
    const task = await services.createCamp();
    expect(await task.inspect()).toMatchObject({ dirtyPaths: [] });
    expect(await task.opened.diff()).toBe("");
    await task.assertLanded();
    task.folder.write({ generated: "by the soldier" });
    expect(await task.inspect()).toMatchObject({ dirtyPaths: ["generated"] });
    expect(await services.checkout.git("diff", "--name-only", "main", await task.strike())).toBe("generated");
  });

  test("it does not run in a repository that the person has not trusted", async () => {
    const services = await newServices(world, { config: { camp: { setup: "touch ran" } } });
    services.projects.setTrusted(services.context.project, false);
    expect((await services.createCamp()).folder.has("ran")).toBe(false);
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
    const services = await newServices(world, {
      files: { ...IGNORE, ".worktreeinclude": include, "README.md": "committed", "app/a": "" },
      config: { camp: { copy: ["./deps/x/*.json", "only/é.local", "../outside", "absent", "app/(auth)/*.log"] } },
    });
    const wanted = [".env", "app/(auth)/a.log", "app/.env.test", "deps/x/a.json", "only/é.local", "secrets/a/key"];
    const unwanted = [".env.prod", "deps/y/.env", "deps/x/b.txt", "only/b.local", "secrets/root.key", "untracked"];
    services.checkout.write(Object.fromEntries([...wanted, ...unwanted, "README.md"].map((name) => [name, name])));

    const { folder } = await services.createCamp();
    await folder.git("config", "core.quotePath", "false");
    expect((await list(folder)).split("\n")).toEqual(wanted);
    expect(folder.read("README.md")).toBe("committed");
  });

  test("each task gets them as they are now, with their mode, and a link's content in place of the link", async () => {
    const services = await newServices(world, { files: IGNORE, config: { camp: { copy: [".env*"] } } });
    services.checkout.write({ ".env": "1", ".env.old": "", "../shared.env": "shared" });
    chmodSync(join(services.checkout.path, ".env"), 0o600);
    symlinkSync("../shared.env", join(services.checkout.path, ".env.link"));
    const first = await services.createCamp({ spares: true });
    first.folder.write({ ".env": "2", ".env.link": "changed" });
    const [spare] = await services.makeSpares();
    spare.write({ ".env": "3" });
    rmSync(join(services.checkout.path, ".env.old"));

    const { folder } = await services.createCamp();
    expect([folder.read(".env"), folder.read(".env.link"), folder.has(".env.old")]).toEqual(["1", "shared", false]);
    expect(statSync(join(folder.path, ".env")).mode & 0o777).toBe(0o600);
  });

  test("plain paths need not be ignored or there, and never reach outside the checkout", async () => {
    const copy = [".env", "README.md", "untracked", "absent", "../outside.local", "link/a.local", "deps/a"];
    const services = await newServices(world, { files: IGNORE, config: { camp: { copy } } });
    symlinkSync("deps", join(services.checkout.path, "link"));
    await services.checkout.commit({ "README.md": "committed" });
    const names = [".env", "README.md", "untracked", "../outside.local", "deps/a", "deps/a.local"];
    services.checkout.write(Object.fromEntries(names.map((name) => [name, "mine"])));

    const { folder } = await services.createCamp();
    expect(await list(folder)).toBe(".env\ndeps/a");
    expect([folder.read("README.md"), folder.has("../outside.local")]).toEqual(["committed", false]);
  });

  test("a file that the camp would not ignore stays behind, so that no soldier commits it", async () => {
    const services = await newServices(world, { config: { camp: { copy: [".env"] } } });
    services.checkout.write({ ...IGNORE, ".env": "secret" });
    expect((await services.createCamp()).folder.has(".env")).toBe(false);
  });
});

describe("spares", () => {
  test("after a dispatch they are made, set up and opened, and a dispatch into one runs no set-up", async () => {
    const { runs, ...options } = countingSetup({ spares: 2, copy: [".env"] });
    const services = await newServices(world, options);
    const warmed: string[] = [];
    const driver = { warm: async ({ directory }) => void warmed.push(directory) };
    const drivers = vi.spyOn(Drivers.prototype, "get").mockResolvedValue(driver as never);
    onTestFinished(() => drivers.mockRestore());
    services.checkout.write({ ".env": "old" });
    await services.createCamp({ spares: true });
    await services.makeSpares();
    expect(new Set(warmed).size).toBe(2);
    expect(await services.summarize()).toMatchObject({ spares: 2, inUse: 1 });

    services.checkout.write({ ".env": "newer" });
    const { camp, folder } = await services.createCamp();
    expect(warmed).toContain(camp.path);
    expect(folder.read(".env")).toBe("newer");
    expect([runs(), services.problems]).toEqual([3, []]);
  });

  test("a dispatch into one takes three git commands, and the proof of commits that were read before takes one", async () => {
    const services = await newServices(world, countingSetup({ copy: [".env"] }));
    services.checkout.write({ ".env": "" });
    await services.checkout.git("pack-refs", "--all");
    await (await services.createCamp({ spares: true })).strike();
    await services.makeSpares();
    const attempt = vi.spyOn(Git.prototype, "attempt");
    onTestFinished(() => attempt.mockRestore());
    const commands = () => attempt.mock.calls.splice(0).map(([args]) => args[0]);

    const task = await services.createCamp();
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
    const services = await newServices(world, { config: { camp: { setup } } });
    world.folder(world.root).write({ gate: "" });
    await services.createCamp({ spares: true });
    rmSync(gate);
    void services.makeSpares();
    await until(() => readFileSync(started, "utf8").length === 2);

    await services.createCamp({ progress: () => world.folder(world.root).write({ gate: "" }) });
    expect(readFileSync(started, "utf8")).toHaveLength(2);
  });

  test("spares follow the checkout once the last task's base is gone", async () => {
    const services = await newServices(world);
    await services.checkout.git("branch", "brief");
    await services.createCamp({ base: "brief", spares: true });
    await services.checkout.git("branch", "-D", "brief");
    await services.checkout.commit({ newer: "" });
    const [spare] = await services.makeSpares();
    expect([spare.has("newer"), services.problems]).toEqual([true, []]);
  });

  test("a forecast keeps more ready, until it is withdrawn", async () => {
    const services = await newServices(world);
    const { project } = services.context;
    await services.createCamp({ spares: true });
    for (const [count, spares] of [
      [5, 5],
      [0, 1],
    ]) {
      services.camps.spares.forecast(project.id, "campaign", count);
      await services.makeSpares();
      expect(await services.summarize()).toMatchObject({ spares });
    }
  });

  test("checks leave the spares of a forecast to its tasks", async () => {
    const services = await newServices(world);
    await services.createCamp({ spares: true });
    services.camps.spares.forecast(services.context.project.id, "campaign", 1);
    const [spare] = await services.makeSpares();
    const head = await services.checkout.git("rev-parse", "HEAD");

    expect(await services.camps.runChecks(services.context, head, [["test", "true"]])).toMatchObject([{ ok: true }]);

    expect((await services.createCamp()).camp.path).toBe(spare.path);
  });

  test.each([
    ["was deleted by hand", "rm -rf $PWD"],
    ["has lost its git folder", "rm -rf .git"],
    ["has lost its mirror", 'rm -rf "$(dirname "$(cat .git/objects/info/alternates)")"'],
    ["has an index that a power cut emptied", ": > .git/index"],
  ])("a spare that %s does not stop a dispatch", async (_, damage) => {
    const services = await newServices(world);
    await services.createCamp({ spares: true });
    await sh((await services.makeSpares())[0], damage);
    const task = await services.createCamp();
    expect(task.folder.has("README.md")).toBe(true);
    expect(await task.inspect()).toMatchObject({ dirtyPaths: [] });
  });

  test("an index that a power cut has emptied does not stop a strike", async () => {
    const task = await (await newServices(world)).createCamp();
    task.folder.write({ ".git/index": "" });
    expect(await task.strike()).toBeNull();
  });

  test("a camp for checks has exactly the commit's files, and is removed even after a failure", async () => {
    const services = await newServices(world);
    const commit = await services.checkout.commit({ a: "a" });
    await services.checkout.commit({ b: "b" });
    const runs = await services.camps.runChecks(services.context, commit, [["list", "ls; touch litter; false"]]);
    expect(runs).toMatchObject([{ ok: false, output: expect.stringMatching(/^README.md\na\s*$/) }]);
    expect(await services.summarize()).toMatchObject({ spares: 0, inUse: 0 });
    expect(await services.checkout.git("for-each-ref", "refs/vx")).toBe("");
  });
});
