import { execFileSync } from "node:child_process";
import { cpSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { checkout } from "./prepare.ts";
import type { World } from "./world.ts";

const RELEASES = { "0.1.0": "67f8ff6" };
export type Release = keyof typeof RELEASES;

const PACKAGE = ["bin", "dist", "skills", "templates", "package.json"];

/** Builds a release from this repository's history and makes it the world's vx. `upgrade` puts today's over it. */
export function installRelease(world: World, version: Release) {
  const [source, installed] = [world.folder(`vx-${version}`).path, world.folder("installed").path];
  const archive = join(source, "source.tar");
  execFileSync("git", ["archive", "--output", archive, RELEASES[version]], { cwd: checkout });
  execFileSync("tar", ["-xf", archive], { cwd: source });
  symlinkSync(join(checkout, "node_modules"), join(source, "node_modules"));
  execFileSync(process.execPath, ["scripts/build.mjs"], { cwd: source });

  const install = (from: string) => {
    for (const name of PACKAGE) {
      rmSync(join(installed, name), { recursive: true, force: true });
      cpSync(join(from, name), join(installed, name), { recursive: true });
    }
  };
  install(source);
  world.link("vx", join(installed, "bin/vx"));
  return { upgrade: () => install(checkout) };
}
