import { VxError } from "../base/error.ts";
import { oneLine } from "../base/text.ts";
import { isMap } from "./fields.ts";
import { jsonSchema } from "./json-schema.ts";
import { type Layer, mergeSettings, valueAt } from "./layer.ts";
import { publicAddress } from "./organisation.ts";
import { suggest } from "./suggest.ts";

/** A value, and the layer that set it. `source` is `file:line` if the layer is a file. */
export interface LayerValue {
  value: unknown;
  layer: string;
  source: string;
}

export interface Explained extends LayerValue {
  key: string;
  /** What earlier layers said, the latest first. */
  overridden: LayerValue[];
}

/** The path that a dotted key names. The last part may hold dots itself: `permissions.edit.*.md`. */
export function parseKey(key: string): string[] {
  const path: string[] = [];
  const parts = key.trim().split(".");
  let node: unknown = jsonSchema();
  for (const [index, part] of parts.entries()) {
    const named = valueAt(node, ["properties"]);
    const chosen = valueAt(node, ["additionalProperties"]);
    if (isMap(chosen) && !chosen.properties) {
      const rest = parts.slice(index).join(".");
      return [...path, rest.replace(/^(["'])(.*)\1$/, "$2")];
    }
    const known = isMap(named) ? Object.keys(named) : [];
    const name = isMap(chosen) ? part.toLowerCase() : known.find((each) => each.toLowerCase() === part.toLowerCase());
    if (!name) {
      throw new VxError("unknown_key", `There is no key "${oneLine([...path, part].join("."), 100)}".`, {
        hint: known.length > 0 ? suggest(part, known) : `Use "${path.join(".")}".`,
      });
    }
    path.push(name);
    node = isMap(chosen) ? chosen : valueAt(named, [name]);
  }
  return path;
}

/** Every value at or below a path, with the layers that set it. */
export function explain(layers: Layer[], path: string[]): Explained[] {
  const merged = valueAt(mergeSettings(layers.map((layer) => layer.settings)), path);
  return leaves(merged, path).flatMap((leaf) => {
    const [winner, ...overridden] = layers.flatMap((layer) => layerValue(layer, leaf) ?? []).reverse();
    return winner ? [{ key: leaf.join("."), ...winner, overridden }] : [];
  });
}

/** The merged value at a path, or null where no layer sets one. */
export function mergedValue(layers: Layer[], path: string[]): unknown {
  return valueAt(mergeSettings(layers.map(shown)), path) ?? null;
}

function leaves(value: unknown, path: string[]): string[][] {
  return isMap(value) ? Object.entries(value).flatMap(([key, inner]) => leaves(inner, [...path, key])) : [path];
}

function layerValue(layer: Layer, path: string[]): LayerValue | undefined {
  const value = valueAt(shown(layer), path);
  return value === undefined ? undefined : { value, layer: layer.name, source: layer.locate(path) };
}

function shown({ settings }: Layer): Layer["settings"] {
  return settings.organisation ? { ...settings, organisation: publicAddress(settings.organisation) } : settings;
}
