import { existsSync } from "node:fs";
import { join } from "node:path";
import { VxError } from "../../base/error.ts";
import { jsonSchema } from "../../config/json-schema.ts";
import { explain, mergedValue, parseKey } from "../../config/keys.ts";
import { BUILT_IN, type Layer, mergeSettings } from "../../config/layer.ts";
import { setValue } from "../../config/set.ts";
import { configFile, globalFolder, type SourceFile } from "../../config/sources.ts";
import { findCheckout } from "../../git/repository.ts";
import type { ConfigView, rosterMethods } from "../../protocol/roster.ts";
import { builtInTuning } from "../../roster/roles.ts";
import type { Call, Handlers } from "../call.ts";
import type { Services } from "../services.ts";

type ConfigMethods = Pick<typeof rosterMethods, "config" | "setConfig" | "configSchema">;

export function configHandlers(services: Services): Handlers<ConfigMethods> {
  const { configs } = services;
  return {
    async config({ key, refresh }, call) {
      const path = key === undefined ? [] : parseKey(key);
      await configs.refresh(call.knownProject, call.caller.env, { force: refresh });
      return view(services, call, path, configs.stack(call.knownProject, call.caller.env).layers);
    },

    async setConfig({ key, value, global }, call) {
      const { env } = call.caller;
      const path = parseKey(key);
      const file: SourceFile = global ? { layer: "global", path: configFile(globalFolder(env)) } : projectFile(call);
      // The global file serves every project, so it must be valid without this one's.
      setValue(file, path, value, configs.readableLayers(global ? undefined : call.knownProject, env));
      await configs.refresh(call.knownProject, env);
      // The change is made, so a fault in another file must not read as its failure.
      const result = view(services, call, path, configs.readableLayers(call.knownProject, env));
      const winners = new Set(result.entries.map(({ layer }) => layer));
      if (value !== "null" && !winners.has(file.layer) && winners.size > 0) {
        result.warnings.push(`It is written, but the ${[...winners].join(" and ")} layer overrides it.`);
      }
      return { ...result, file: file.path };
    },

    configSchema: jsonSchema,
  };
}

/** Says so when a checkout has a `.vx/` that is being ignored. */
function trustWarning({ knownProject, caller }: Call): string | undefined {
  const root = knownProject?.root ?? findCheckout(caller.cwd)?.root;
  if (knownProject?.trusted || !root || !existsSync(join(root, ".vx"))) return undefined;
  return "This project's .vx/ is ignored until you trust it by running `vx init` here.";
}

function projectFile({ knownProject }: Call): SourceFile {
  if (knownProject?.trusted) return { layer: "project", path: configFile(join(knownProject.root, ".vx")) };
  throw new VxError("not_initialised", "This is not a project in which `vx init` has been run.", {
    hint: "Run `vx init` first, or add --global to set it for all your projects.",
  });
}

function view({ configs }: Services, call: Call, path: string[], layers: Layer[]): ConfigView {
  const settings = mergeSettings(layers.map((layer) => layer.settings));
  const isAboutRoster = path[0] === "roles" || path[0] === "profiles";
  const shown = isAboutRoster ? [{ ...BUILT_IN, settings: builtInTuning() }, ...layers] : layers;
  const entries = explain(shown, path);
  const single = entries.find(({ key }) => key === path.join("."));
  return {
    key: path.length > 0 ? path.join(".") : null,
    value: mergedValue(shown, path),
    layer: single?.layer ?? null,
    source: single?.source ?? null,
    entries,
    layers: layers.map(({ name, source }) => ({ layer: name, source })),
    warnings: [
      trustWarning(call),
      settings.organisation && configs.organisation.problem(settings.organisation),
    ].flatMap((warning) => warning || []),
  };
}
