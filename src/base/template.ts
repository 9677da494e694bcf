import { readFileSync } from "node:fs";
import Mustache from "mustache";
import { packagePath } from "./installation.ts";

const loaded = new Map<string, string>();

/** Fills in `templates/<name>.md`, a Mustache template. Values go in as they are, since the result is not HTML. */
export function renderTemplate(name: string, view: object = {}): string {
  const template = loaded.get(name) ?? readFileSync(packagePath("templates", `${name}.md`), "utf8");
  loaded.set(name, template);
  return Mustache.render(template, view, {}, { escape: String }).trim();
}
