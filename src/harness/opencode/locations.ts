import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { type Configured, permissionRuleSchema } from "./permissions.ts";
import type { Service } from "./service.ts";
import { unlessGone } from "./session.ts";
import { inDirectory } from "./wire.ts";

/** What OpenCode reads from a directory when it loads it. */
const LOADED_FILES = ["AGENTS.md", "opencode.json", "opencode.jsonc", ".opencode", ".claude/skills", ".agents/skills"];

/** Not the person's default agent, which may be one that only plans. */
export const AGENT = "build";

const agentsSchema = z.array(z.object({ id: z.string(), permissions: z.array(permissionRuleSchema) }));
const serversSchema = z.array(z.object({ name: z.string() }));

/**
 * The camps that one service has loaded. Loading takes it 200 ms and keeps 11 MB, so a pooled camp stays loaded from
 * task to task. But it notices a changed file only after a while, and a replaced folder never.
 */
export class Locations {
  readonly #service: Service;
  readonly #stamps = new Map<string, string>();

  constructor(service: Service) {
    this.#service = service;
  }

  /** Makes sure that a new session here sees the camp as it is now. No other session may be running in it. */
  async refresh(directory: string): Promise<void> {
    const stamp = stampOf(directory);
    if (this.#stamps.get(directory) === stamp) return;
    await this.#unload(directory);
    this.#stamps.set(directory, stamp);
  }

  /** Has the service load a directory, and returns what its configuration means for a soldier there. */
  async load(directory: string): Promise<Configured> {
    const query = inDirectory(directory);
    // Agents are read first: unlike the list of servers, that reply waits until the configuration has been loaded.
    const agent = (await this.#service.get(`/agent${query}`, agentsSchema)).find(({ id }) => id === AGENT);
    const servers = await this.#service.get(`/mcp${query}`, serversSchema);
    return { servers: servers.map(({ name }) => name), rules: agent?.permissions ?? [] };
  }

  /** Notes a camp that an earlier sentinel had the service load. */
  adopt(directory: string): void {
    if (!this.#stamps.has(directory)) this.#stamps.set(directory, "");
  }

  async unloadRemoved(): Promise<void> {
    const removed = [...this.#stamps.keys()].filter((directory) => !existsSync(directory));
    for (const directory of removed) this.#stamps.delete(directory);
    await Promise.all(removed.map((directory) => this.#unload(directory)));
  }

  async #unload(directory: string): Promise<void> {
    await unlessGone(this.#service.send("DELETE", `/debug/location${inDirectory(directory)}`));
  }
}

function stampOf(directory: string): string {
  const { ino, birthtimeMs } = statSync(directory);
  const changes = LOADED_FILES.map((name) => join(directory, name)).map(
    (path) => existsSync(path) && statSync(path).ctimeMs,
  );
  return [ino, birthtimeMs, ...changes].join();
}
