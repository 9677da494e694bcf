// Writes dist/THIRD-PARTY-NOTICES.txt: the licence of each library that src/ imports, and of all that those depend on.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { packageOf, root, sourceImports } from "./imports.mjs";

const notices = new Map();

function add(name, from) {
  const folder = join(from, "node_modules", name);
  if (!existsSync(folder)) {
    if (from === root) throw new Error(`${name} is imported but not installed`);
    return add(name, dirname(from));
  }
  const { version, license, dependencies = {} } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const title = `${name} ${version}`;
  if (notices.has(title) || name.startsWith("@types/")) return;
  const texts = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && /^(licen[cs]e|copying|notice)/i.test(entry.name))
    .map((entry) => readFileSync(join(folder, entry.name), "utf8").trim());
  notices.set(title, [license ? `${title} (${license})` : title, ...texts].join("\n\n"));
  for (const dependency of Object.keys(dependencies)) add(dependency, folder);
}

for (const { specifier, isType } of sourceImports()) {
  if (!isType && packageOf(specifier)) add(packageOf(specifier), root);
}

const sections = ["vx bundles code from these packages, under their own licences.", ...[...notices.values()].sort()];
writeFileSync(join(root, "dist", "THIRD-PARTY-NOTICES.txt"), `${sections.join(`\n\n${"-".repeat(80)}\n\n`)}\n`);
