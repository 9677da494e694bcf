import { readFileSync } from "node:fs";
import { parse } from "yaml";
import type { Environment } from "../environment.ts";
import type { Log } from "../log.ts";
import { unlessMissing } from "../store/files.ts";
import type { Config } from "./schema.ts";

export class Configs {
  constructor(_deps: { home: string; log: Log }) {}

  /** The configuration as it is now, cheap enough to ask for each time. Throws `invalid_config` with file and line. */
  get(project: { root: string; trusted: boolean }, _env: Environment): Config {
    // SEAM
    const file =
      (project.trusted && parse(unlessMissing(() => readFileSync(`${project.root}/.vx/config.yaml`, "utf8")) ?? "")) ||
      {};
    return {
      commanders: [],
      acp: {},
      maxSoldiers: 16,
      checks: {},
      commandTimeout: 1_800_000,
      automation: false,
      ponytail: "full",
      ...file,
      camp: { setupInputs: [], copy: [], spares: 1, ...file.camp },
      budget: { task: 25, taskTokens: 50_000_000, ...file.budget },
      wake: { typeAfter: 30_000, silentAfter: 600_000 },
    };
  }

  /** For work already under way: while the files are invalid, the last configuration that was valid, or the defaults. */
  lastGood(project: { root: string; trusted: boolean }, env: Environment): Config {
    return this.get(project, env); // SEAM
  }
}
