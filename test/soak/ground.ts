import { cpSync } from "node:fs";
import { join } from "node:path";
import { openCommander } from "../support/commander.ts";
import type { HarnessName } from "../support/harnesses.ts";
import { checkout } from "../support/prepare.ts";
import type { World } from "../support/world.ts";
import type { Job } from "./job.ts";

/** Counts by name. */
export class Tally extends Map<string, number> {
  count(name: string) {
    this.set(name, (this.get(name) ?? 0) + 1);
  }

  override toString() {
    return [...this].map(([name, times]) => `${name} ×${times}`).join(", ") || "none";
  }
}

/** A project with two commanders, in a world whose vx is a copy that can be replaced, and has the shim loaded. */
export async function openGround(world: World, harnesses: HarnessName[]) {
  const installed = join(world.root, "vexillary");
  for (const name of ["package.json", "bin", "dist", "skills", "templates"]) {
    cpSync(join(checkout, name), join(installed, name), { recursive: true });
  }
  world.link("vx", join(installed, "bin/vx"));
  const control = world.folder("control");
  control.write({ clock: "0" });
  Object.assign(world.env, {
    SOAK_CONTROL: control.path,
    NODE_OPTIONS: `--require "${join(import.meta.dirname, "shim.cjs")}"`,
  });

  await world.opencode.start();
  const project = await world.project({ init: true, config: { maxSoldiers: 4 } });
  const commanders = [await openCommander(project), await openCommander(project)];
  for (const commander of commanders) await commander.run("true");

  return {
    world,
    project,
    commanders,
    harnesses,
    installed,
    control,
    jobs: [] as Job[],
    /** Each is a broken promise, and fails the soak. */
    violations: [] as string[],
    /** The error codes that commands gave before they went through. */
    refusals: new Tally(),
    /** The states that tasks settled in on their way. */
    settlements: new Tally(),
    /** Commands fail in any way while npm replaces a package. This counts up as that begins, and again as it ends. */
    installs: 0,
  };
}

export type Ground = Awaited<ReturnType<typeof openGround>>;
