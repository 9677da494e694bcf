import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { Configs } from "../../src/config/configs.ts";

export const GLOBAL = "home/.config/vx/config.yaml";
export const PROJECT = "project/.vx/config.yaml";
export const MANAGED = "managed/config.yaml";

/** The folders that configuration is read from, with no sentinel and no harness. For one test. */
export function desk(files: Record<string, string | Buffer> = {}, variables: Record<string, string> = {}) {
  const root = mkdtempSync(join(tmpdir(), "vx-desk-"));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const path = (name: string) => join(root, name);
  const write = (more: typeof files) => {
    for (const [name, content] of Object.entries(more)) {
      mkdirSync(dirname(path(name)), { recursive: true });
      writeFileSync(path(name), content);
    }
  };
  write(files);
  const log = { info() {}, problem() {} };
  const home = path("state");
  const env: Record<string, string> = { HOME: path("home"), ...variables };
  const project = { id: "p1", root: path("project"), gitDir: "", commonDir: "", trusted: true };
  const restart = () => new Configs({ home, log }, path("managed"));
  const configs = restart();
  const stack = () => configs.stack(project, env);
  return { path, write, log, home, env, project, configs, restart, stack, get: () => stack().config };
}

/** The VxError that a call throws, as plain fields. */
export function refusal(call: () => unknown) {
  try {
    call();
  } catch (error) {
    return { code: error.code, message: error.message, hint: error.hint };
  }
  throw new Error("Nothing was refused.");
}
