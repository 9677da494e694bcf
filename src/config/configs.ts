import type { Environment } from "../base/environment.ts";
import type { Log } from "../base/log.ts";
import { checkSettings } from "./check.ts";
import { invalidConfig } from "./document.ts";
import { BUILT_IN, LAYER_NAMES, type Layer, mergeSettings, parseLayer, readLayer } from "./layer.ts";
import { OrganisationDefaults } from "./organisation.ts";
import { type Config, type Settings, toConfig } from "./schema.ts";
import { MANAGED_FOLDER, type Scope, type SourceFile, sourceFiles, stamp } from "./sources.ts";

/** The configuration together with what it was made from. It stays the same object until something changes. */
export interface Stack {
  /** Earliest first. */
  layers: Layer[];
  settings: Settings;
  config: Config;
}

/** Far more combinations of project and environment than one person uses. */
const MAX_CACHED = 256;

export class Configs {
  readonly organisation: OrganisationDefaults;
  readonly #log: Log;
  readonly #managedFolder: string;
  readonly #cache = new Map<string, { stamp: string; stack: Stack }>();

  constructor(deps: { home: string; log: Log }, managedFolder = MANAGED_FOLDER) {
    this.organisation = new OrganisationDefaults(deps);
    this.#log = deps.log;
    this.#managedFolder = managedFolder;
  }

  /** The configuration as it is now, cheap enough to ask for each time. Throws `invalid_config` with file and line. */
  get(scope: Scope, env: Environment): Config {
    return this.stack(scope, env).config;
  }

  /** For work already under way: while the files are invalid, the last configuration that was valid. */
  lastGood(scope: Scope, env: Environment): Config {
    return this.lastGoodStack(scope, env).config;
  }

  stack(scope: Scope, env: Environment): Stack {
    const key = cacheKey(scope, env);
    const files = sourceFiles(scope, env, this.#managedFolder);
    const now = `${this.organisation.revision}\n${stamp(files.map((file) => file.path))}`;
    const cached = this.#cache.get(key);
    if (cached?.stamp === now) return cached.stack;
    const stack = validatedStack(this.#layers(files, env, (read) => read()));
    if (this.#cache.size >= MAX_CACHED) this.#cache.delete(this.#cache.keys().next().value ?? "");
    this.#cache.set(key, { stamp: now, stack });
    return stack;
  }

  lastGoodStack(scope: Scope, env: Environment): Stack {
    try {
      return this.stack(scope, env);
    } catch (error) {
      this.#log.problem("The configuration is invalid; work under way keeps the last valid one", error);
      return this.#cache.get(cacheKey(scope, env))?.stack ?? stackOf(this.readableLayers(scope, env));
    }
  }

  /** The layers that are valid by themselves, so that one broken file does not lift the limits in the others. */
  readableLayers(scope: Scope, env: Environment): Layer[] {
    return this.#layers(sourceFiles(scope, env, this.#managedFolder), env, (read) => {
      try {
        return read();
      } catch {
        return undefined;
      }
    });
  }

  /** Updates the organisation's defaults where they are named and old, or regardless of age if forced. Never rejects. */
  async refresh(scope: Scope, env: Environment, { force } = { force: false }): Promise<void> {
    try {
      const { layers, settings } = this.lastGoodStack(scope, env);
      if (!settings.organisation) return;
      // The copy serves every project, so it must be valid without this one's files.
      const shared = layers.filter(({ name }) => name === "managed");
      await this.organisation.refresh(settings.organisation, env, (layer) => validatedStack([layer, ...shared]), force);
    } catch (error) {
      this.#log.problem("The organisation's defaults could not be stored", error);
    }
  }

  #layers(
    files: SourceFile[],
    env: Environment,
    attempt: (read: () => Layer | undefined) => Layer | undefined,
  ): Layer[] {
    const content = env.VX_CONFIG_CONTENT;
    const own = [
      ...files.map((file) => attempt(() => readSource(file))),
      content ? attempt(() => parseLayer("VX_CONFIG_CONTENT", "VX_CONFIG_CONTENT", content)) : undefined,
    ];
    const url = own.findLast((layer) => layer?.settings.organisation)?.settings.organisation;
    return inOrder([BUILT_IN, url ? attempt(() => this.organisation.layer(url)) : undefined, ...own]);
  }
}

export function inOrder(layers: (Layer | undefined)[]): Layer[] {
  return layers
    .filter((layer) => layer !== undefined)
    .sort((a, b) => LAYER_NAMES.indexOf(a.name) - LAYER_NAMES.indexOf(b.name));
}

/** Merges layers, and throws `invalid_config` unless they make sense together. */
export function validatedStack(layers: Layer[]): Stack {
  const stack = stackOf(layers);
  checkSettings(stack.settings, layers);
  return stack;
}

function stackOf(layers: Layer[]): Stack {
  const settings = mergeSettings(layers.map((layer) => layer.settings));
  return { layers, settings, config: toConfig(settings) };
}

function readSource({ layer, path }: SourceFile): Layer | undefined {
  const found = readLayer(layer, path);
  if (found || layer !== "VX_CONFIG") return found;
  throw invalidConfig(path, "VX_CONFIG names this file, which does not exist.", "Correct or unset the variable.");
}

function cacheKey(scope: Scope, env: Environment): string {
  const { HOME, XDG_CONFIG_HOME, VX_CONFIG, VX_CONFIG_CONTENT } = env;
  return JSON.stringify([scope?.root, scope?.trusted, HOME, XDG_CONFIG_HOME, VX_CONFIG, VX_CONFIG_CONTENT]);
}
