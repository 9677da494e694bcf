import { afterAll, onTestFinished } from "vitest";
import { World, type WorldOptions } from "./world.ts";

export { type HarnessName, MODEL_KEY } from "./harnesses.ts";
export type { ModelRequest, Script } from "./model.ts";
export { signal } from "./processes.ts";
export { missing, systemProgram } from "./programs.ts";
export type { Project } from "./project.ts";
export * from "./steps.ts";
export type { Pane } from "./tmux.ts";
export { until } from "./until.ts";
export type { World };

/** One world for a whole file: `const world = await fileWorld(…)` at its top. */
export function fileWorld(options?: WorldOptions) {
  const world = World.create(options);
  afterAll(async () => (await world).close());
  return world;
}

/** A world for the running test alone. */
export function testWorld(options?: WorldOptions) {
  const world = World.create(options);
  onTestFinished(async () => (await world).close());
  return world;
}
