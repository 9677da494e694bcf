import { cpSync, existsSync, lstatSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, expect, test } from "vitest";
import { packagePath } from "../../src/base/installation.ts";
import { commit, fileWorld, say, shell } from "../support/index.ts";

const world = await fileWorld({ harnesses: ["opencode"] });
const source = world.folder("source");

/** Unlike vx, npm keeps this machine's environment: it needs its registry and its cache. */
function npm(args: string[], cwd: string) {
  return execa("npm", [...args, "--prefer-offline", "--no-audit", "--no-fund"], { cwd });
}

// A repository of the checkout's files as they are now, so that packing never rebuilds the dist/ that other tests run.
beforeAll(async () => {
  const { stdout } = await execa("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    cwd: packagePath(),
  });
  for (const file of stdout.split("\0").filter((name) => name && existsSync(packagePath(name)))) {
    cpSync(packagePath(file), join(source.path, file));
  }
  await source.git("init", "-q");
  await source.commit();
});

async function tarball() {
  symlinkSync(packagePath("node_modules"), join(source.path, "node_modules"));
  await npm(["pack", "--pack-destination", world.root], source.path);
  rmSync(join(source.path, "node_modules"));
  return join(world.root, readdirSync(world.root).find((name) => name.endsWith(".tgz")) ?? "");
}

test.each([
  ["npm pack", tarball],
  ["a git URL", async () => `git+file://${source.path}`],
])("installed globally from %s, vx takes a task from dispatch to landing", { timeout: 600_000 }, async (name, spec) => {
  const prefix = world.folder(`prefix from ${name}`).path;
  await npm(["install", "--global", "--prefix", prefix, await spec()], world.root);

  const installed = join(prefix, "lib/node_modules/vexillary");
  expect(lstatSync(installed).isDirectory()).toBe(true);
  expect(readdirSync(installed)).not.toContain("node_modules");
  expect(readdirSync(installed)).toEqual(expect.arrayContaining(["LICENSE", "skills", "templates"]));
  expect(readFileSync(join(installed, "dist/THIRD-PARTY-NOTICES.txt"), "utf8")).toMatch(
    /^commander [\d.]+ \(MIT\)\n\n.*MIT License/m,
  );

  world.link("vx", join(prefix, "bin/vx"));
  const project = await world.project({ init: true });
  const soldier = world.model.script([commit({ "b.txt": "b\n" }), say("Added b.")]);
  const commander = world.model.script([shell(`vx dispatch "Add b ${soldier.marker}"`), say("Under way.")]);
  await world.opencode.start();
  await (await world.opencode.session(project.path)).prompt(commander.marker);
  await commander.request("Added b.");
  await project.json("land", (await project.json("status")).tasks[0].id);

  expect(project.read("b.txt")).toBe("b\n");
  expect(await project.vx("doctor")).toMatchObject({ code: 0 });
  await project.json("sentinel", "stop");
});
