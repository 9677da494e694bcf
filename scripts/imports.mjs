import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";

export const root = resolve(import.meta.dirname, "..");

const IMPORT = /^(?:import|export) (type )?(?:[\w\s{},*$]+ from )?"([^"]+)";|\bimport\("([^"]+)"\)/gm;

/** Every import in src/, types included, which a bundler's own list would leave out. */
export function sourceImports() {
  const source = join(root, "src");
  return readdirSync(source, { recursive: true })
    .filter((file) => /\.tsx?$/.test(file))
    .flatMap((file) =>
      [...readFileSync(join(source, file), "utf8").matchAll(IMPORT)].map(([, type, eager, lazy]) => ({
        file,
        specifier: eager ?? lazy,
        isType: Boolean(type),
        isLazy: Boolean(lazy),
      })),
    );
}

/** The npm package that a specifier names, if any. */
export function packageOf(specifier) {
  return /^(?!\.|node:)(@[^/]+\/)?[^/]+/.exec(specifier)?.[0];
}
