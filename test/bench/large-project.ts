import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { checkout } from "../support/prepare.ts";
import type { Project } from "../support/project.ts";
import type { Release } from "../support/release.ts";
import { succeeded } from "../support/run.ts";
import { hold } from "../support/steps.ts";
import type { Bench } from "./bench.ts";
import { atRest } from "./troops.ts";

/** Real packages that need no others. They are packed from this checkout, so that `npm ci` needs no network. */
const PACKAGES = ["zod", "yaml", "commander", "undici", "highlight.js", "preact", "semver", "picomatch", "diff"];
export const INSTALL = ["ci", "--no-audit", "--no-fund", "--ignore-scripts"];

/** 10,000 files and npm dependencies, with vx set up and the OpenCode service running. */
export async function largeProject(bench: Bench, config: { spares?: number; checks?: object; release?: Release } = {}) {
  const world = await bench.world({ harnesses: ["opencode"], release: config.release });
  await world.opencode.start();
  const sources = Array.from({ length: bench.size(10_000, 200) }, (_, index) => [
    `src/part-${index % 200}/file-${index}.js`,
    `export const value = ${index};\n`.repeat(40),
  ]);
  const camp = { setup: `npm ${INSTALL.join(" ")}`, setupInputs: ["package-lock.json"], copy: [".env"] };
  const project = await world.project({
    files: { ...Object.fromEntries(sources), ".gitignore": "node_modules/\n.env\n", ".env": "PORT=1\n" },
    config: { camp: { ...camp, spares: config.spares ?? 1 }, checks: config.checks ?? {} },
    init: true,
  });

  const packages = PACKAGES.slice(0, bench.size(PACKAGES.length, 1));
  mkdirSync(join(project.path, "vendor"));
  for (const name of packages) {
    succeeded(
      await project.run("tar", ["czf", `vendor/${name}.tgz`, "-C", join(checkout, "node_modules"), name]),
      "tar",
    );
  }
  const dependencies = Object.fromEntries(packages.map((name) => [name, `file:vendor/${name}.tgz`]));
  project.write({ "package.json": JSON.stringify({ name: "large", private: true, dependencies }) });
  succeeded(await project.run("npm", ["install", ...INSTALL.slice(1)]), "npm install");
  await project.commit();
  await project.git("gc", "-q");
  return project;
}

export async function dispatch(project: Project) {
  const script = project.world.model.script([hold()]);
  const start = performance.now();
  const [{ at }, { id }] = await Promise.all([script.request(), project.json("dispatch", script.marker)]);
  return { time: at - start, id };
}

/** The spare is made before the clock starts. */
export async function dispatchIntoSpare(project: Project) {
  await atRest(project);
  const { time, id } = await dispatch(project);
  await project.json("strike", id, "--discard");
  return time;
}
