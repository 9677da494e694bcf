import { statSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { digestOf } from "../../store/id.ts";
import { Records } from "../../store/records.ts";
import type { DriverDeps, ModelCatalogue, Site, SoldierDriver } from "../soldier.ts";
import type { DetachedHarness } from "./dialect.ts";
import { checkVersion, locate } from "./program.ts";
import { DetachedSoldier } from "./soldier.ts";

/** An older list is still used, while a new one is fetched for the next dispatch. */
const MODELS_FRESH_FOR = 30 * 60_000;

const offerSchema = z.object({
  name: z.string(),
  provider: z.string(),
  variants: z.array(z.string()),
  connected: z.boolean(),
  isDefault: z.boolean(),
});

/** A cached version check or model list for one installation. Probing costs as much as starting a soldier. */
const probeResultSchema = z.object({
  /** Changes with the program, and with anything else that decides the answer. */
  stamp: z.string(),
  at: z.number(),
  catalogue: z.object({ offers: z.array(offerSchema), open: z.boolean() }).optional(),
});
type ProbeResult = z.infer<typeof probeResultSchema>;

export function detachedDriver<Notes>({ home, log }: DriverDeps, harness: DetachedHarness<Notes>): SoldierDriver {
  const cache = new Records(join(home, "harnesses"), probeResultSchema, log);
  const pending = new Map<string, Promise<ProbeResult>>();

  /** Returns the cached result if its stamp matches. Otherwise runs `find`, once for all concurrent callers. */
  async function cachedProbe(
    topic: unknown[],
    stamp: string,
    fresh: boolean,
    find: () => Promise<ModelCatalogue | undefined>,
  ): Promise<ProbeResult> {
    const id = digestOf([harness.title, ...topic]);
    const known = fresh ? undefined : cache.read(id);
    const isValid = known?.stamp === stamp;
    if (isValid && (!known.catalogue || Date.now() - known.at < MODELS_FRESH_FOR)) return known;
    const search = async (): Promise<ProbeResult> => {
      const result = { stamp, catalogue: await find(), at: Date.now() };
      cache.write(id, result);
      return result;
    };
    const found = pending.get(id + stamp) ?? search().finally(() => pending.delete(id + stamp));
    pending.set(id + stamp, found);
    if (!isValid) return found;
    found.catch((error) => log.problem(`Could not refresh the models of ${harness.title}`, error));
    return known;
  }

  return {
    capabilities: { sharedUi: false, temperature: harness.temperature },
    cannotEnforce: (policy) => harness.cannotEnforce(policy),
    open: (spec, report) => new DetachedSoldier(harness, spec, report, log),

    async ready(site) {
      const path = locate(harness, site.env);
      const stamp = digestOf([fileStamp(path), harness.oldestVersion]);
      await cachedProbe(["version", path], stamp, false, async () => void (await checkVersion(harness, path, site)));
    },

    async models(site, options) {
      const path = locate(harness, site.env);
      const files = harness.settingsFiles?.(site) ?? [];
      const topic = ["models", path, site.directory, site.env.HOME, files, modelVariables(site)];
      const stamp = digestOf([path, ...files].map(fileStamp));
      const find = (): Promise<ModelCatalogue> => harness.models(path, site);
      const { catalogue } = await cachedProbe(topic, stamp, options?.fresh ?? false, find);
      return catalogue ?? { offers: [], open: true };
    },
  };
}

function fileStamp(path: string): string {
  try {
    const { ino, size, ctimeMs } = statSync(path);
    return `${ino}-${size}-${ctimeMs}`;
  } catch {
    return "none";
  }
}

/** What a harness offers depends on the models that its variables name, and on which keys and addresses are set. */
function modelVariables({ env }: Site): string[] {
  return Object.entries(env)
    .flatMap(([name, value]) => {
      if (/_MODEL(_OPTION)?$|^CLAUDE_CODE_USE_/.test(name)) return `${name}=${value}`;
      return /_(API_KEY|AUTH_TOKEN|BASE_URL)$/.test(name) ? name : [];
    })
    .sort();
}
