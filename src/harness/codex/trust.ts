// Codex keeps a project's trust, and that of its hooks, under the path of the main checkout. A camp has another path.
import { join } from "node:path";
import { z } from "zod";
import type { SoldierSpec } from "../soldier.ts";
import { hookStateSchema, trustSchema } from "./wire.ts";

/** Codex is asked, and its file is not read, because its configuration has several layers. */
export const TRUST_REQUEST = { id: "trust", method: "config/read", params: {} };

/** Values for Codex's `projects` and `hooks.state`. It merges them with the person's, and writes them nowhere. */
export const campTrustSchema = z.object({
  projects: z.record(z.string(), z.object({ trust_level: z.string() })),
  hooks: z.record(z.string(), hookStateSchema),
});
export type CampTrust = z.infer<typeof campTrustSchema>;

export const NO_TRUST: CampTrust = { projects: {}, hooks: {} };

/** Gives the camp what the person decided for the checkout. `reply` answers `TRUST_REQUEST`; an error gives nothing. */
export function campTrust(reply: unknown, { camp, checkout }: SoldierSpec): CampTrust {
  const config = trustSchema.safeParse(reply).data?.result.config;
  if (!config) return NO_TRUST;
  const level = config.projects[checkout.root]?.trust_level ?? config.projects[checkout.mainRoot]?.trust_level;
  const [from, to] = [join(checkout.mainRoot, ".codex/"), join(camp.path, ".codex/")];
  // Trust in a hook is a hash of its definition, so a hook that a soldier has changed does not run.
  const hooks = Object.entries(config.hooks.state)
    .filter(([key]) => key.startsWith(from))
    .map(([key, state]) => [to + key.slice(from.length), state] as const);
  return { projects: level ? { [camp.path]: { trust_level: level } } : {}, hooks: Object.fromEntries(hooks) };
}

/** As values for `-c`. They are inline tables, since Codex would split a dotted key at each dot in a path. */
export function trustSettings({ projects, hooks }: CampTrust): string[] {
  return [`projects=${inlineTable(projects)}`, `hooks.state=${inlineTable(hooks)}`];
}

function inlineTable(table: object): string {
  const pairs = Object.entries(table)
    .filter(([, value]) => value !== undefined)
    .map(
      ([key, value]) =>
        `${JSON.stringify(key)}=${typeof value === "object" ? inlineTable(value) : JSON.stringify(value)}`,
    );
  return `{${pairs.join(",")}}`;
}
