import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { z } from "zod";
import { unlessMissing } from "../store/files.ts";
import { invalidConfig, type KeyPath, type Locate, parseYaml, readText, splitFrontMatter } from "./document.ts";
import { isMap } from "./fields.ts";
import { DEFAULTS, layerSchema, roleSchema, type Settings } from "./schema.ts";

/** Later ones win. */
export const LAYER_NAMES = [
  "built-in",
  "organisation",
  "global",
  "VX_CONFIG",
  "project",
  "roles",
  "VX_CONFIG_CONTENT",
  "managed",
] as const;
export type LayerName = (typeof LAYER_NAMES)[number];

export interface Layer {
  name: LayerName;
  /** Its file, address or variable. */
  source: string;
  settings: Settings;
  locate: Locate;
}

export const BUILT_IN: Layer = { name: "built-in", source: "vx", settings: DEFAULTS, locate: () => "built-in" };

export function parseLayer(name: LayerName, source: string, text: string): Layer {
  const { value: settings, locate } = parseYaml(text, source, layerSchema);
  if (settings.organisation && name !== "global" && name !== "managed") {
    throw invalidConfig(
      locate(["organisation"]),
      "organisation belongs in the global or managed file.",
      "Remove it here, and run `vx config set --global organisation <url>`.",
    );
  }
  return { name, source, settings, locate };
}

/** Ignores `name`, which people copy from other programs' agent files. A role is named after its file. */
const roleFileSchema = z.preprocess(
  (value) => (isMap(value) ? Object.fromEntries(Object.entries(value).filter(([key]) => !/^name$/i.test(key))) : value),
  roleSchema,
);

/** A role's Markdown file is a layer that sets that one role. */
function parseRoleLayer(name: LayerName, path: string, text: string): Layer {
  const { matter, body } = splitFrontMatter(text, path);
  const { value, locate } = parseYaml(matter, path, roleFileSchema);
  if (body.includes("\ufffd")) throw invalidConfig(path, "the text is not UTF-8.", "Save it in that encoding.");
  const role = body ? { ...value, prompt: body } : value;
  return { name, source: path, settings: { roles: { [nameOf(path)]: role } }, locate: (key) => locate(key.slice(2)) };
}

export function readLayer(name: LayerName, path: string): Layer | undefined {
  const text = readText(path);
  if (text === undefined) return undefined;
  return name !== "VX_CONFIG" && /\.md$/i.test(path) ? parseRoleLayer(name, path, text) : parseLayer(name, path, text);
}

/** The roles or profiles in a folder. Hidden files are editors' locks and the like. */
export function markdownFiles(folder: string): string[] {
  return (unlessMissing(() => readdirSync(folder)) ?? [])
    .filter((file) => /^(?!readme\.md$)[^.#].*\.md$/i.test(file))
    .sort()
    .map((file) => join(folder, file));
}

export function nameOf(path: string): string {
  return basename(path).slice(0, -".md".length).toLowerCase();
}

/** Maps are merged key by key; a list or a single value replaces the earlier one. */
export function mergeSettings(layers: Settings[]): Settings {
  return layers.reduce((base, top) => merge(base, top) as Settings, {});
}

function merge(base: unknown, top: unknown): unknown {
  if (!isMap(base) || !isMap(top)) return top;
  const merged = Object.entries(top).map(([key, value]) => [key, merge(valueAt(base, [key]), value)]);
  return { ...base, ...Object.fromEntries(merged) };
}

export function valueAt(settings: unknown, path: KeyPath): unknown {
  return path.reduce((map, key) => (isMap(map) && Object.hasOwn(map, key) ? map[String(key)] : undefined), settings);
}

/** The layer whose value for a key is in force. */
export function originOf(layers: Layer[], path: KeyPath): Layer | undefined {
  return layers.findLast((layer) => valueAt(layer.settings, path) !== undefined);
}
