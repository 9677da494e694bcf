import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { parseDocument } from "yaml";
import { z } from "zod";
import { isVxError, VxError } from "../base/error.ts";
import { inOrder, validatedStack } from "./configs.ts";
import { decode, editable, invalidConfig, MAX_FILE_BYTES, parseYaml, readBytes } from "./document.ts";
import { type Layer, parseLayer, valueAt } from "./layer.ts";
import type { SourceFile } from "./sources.ts";
import { spliceValue } from "./splice.ts";

/** Sets one key in a file, unless the configuration would then be invalid. `others` are the layers now in force. */
export function setValue(file: SourceFile, path: string[], written: string, others: Layer[]): void {
  const bytes = readBytes(file.path) ?? Buffer.alloc(0);
  // Only the syntax is checked here, since this call may be fixing an invalid key.
  parseYaml(decode(bytes), file.path, z.record(z.string(), z.unknown(), "must hold `key: value` lines"));
  const { text, encode } = editable(bytes);
  if (text.includes("\ufffd")) throw invalidConfig(file.path, "it is not UTF-8.", "Save it in that encoding.");
  const rest = others.filter(({ source }) => source !== file.path);
  const withValue = (value: unknown): Buffer => {
    const changed = encode(spliceValue(text, path, value));
    if (changed.length > MAX_FILE_BYTES) throw invalidConfig(file.path, "it would pass 256 KB.", "Shorten it.");
    const layer = parseLayer(file.layer, file.path, decode(changed));
    validatedStack(inOrder([layer, ...rest]));
    const understood = valueAt(layer.settings, path);
    return Array.isArray(understood) && !Array.isArray(value) ? withValue(understood) : changed;
  };

  const faults: VxError[] = [];
  for (const value of interpretations(written)) {
    try {
      const changed = withValue(value);
      mkdirSync(dirname(file.path), { recursive: true });
      writeFileAtomic.sync(file.path, changed);
      return;
    } catch (error) {
      if (!isVxError(error)) throw error;
      faults.push(error);
    }
  }
  throw new VxError("invalid_config", `Nothing was changed, because of this: ${faults[0]?.message}`, {
    hint: faults[0]?.hint ?? "",
  });
}

/**
 * The values to try: YAML if it looks like a number, flag, list or map, then text, since a command may start with `[`.
 */
function interpretations(written: string): unknown[] {
  if (!/^([[{].*[\]}]|\d+(\.\d*[1-9])?|true|false|null)$/s.test(written.trim())) return [written];
  const document = parseDocument(written);
  try {
    return document.errors.length > 0 ? [written] : [document.toJS(), written];
  } catch {
    // A pattern in a list, such as [*sonnet*], reads as an alias.
    return [written.trim().slice(1, -1)];
  }
}
