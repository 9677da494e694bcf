// Fails unless imports point one way: cli → protocol ← sentinel → domain → outside world → the files in src/ itself.
import { dirname, join } from "node:path";
import { packageOf, sourceImports } from "./imports.mjs";

const FOLDERS = {
  base: ["base"],
  cli: ["cli"],
  web: ["web"],
  protocol: ["protocol"],
  sentinel: ["sentinel"],
  domain: "machine task project wake commander camp delivery campaign roster cost forum scaffold doctor".split(" "),
  outside: "harness terminal git github store config process".split(" "),
};

/** What each layer may import, besides itself and the files in src/. */
const MAY_RUN = {
  cli: ["protocol"],
  web: ["protocol"],
  protocol: [],
  sentinel: ["protocol", "domain", "outside"],
  domain: ["outside"],
  outside: [],
  base: [],
};

/** What is said between programs is made of the domain's values, so these may name its types. */
const MAY_NAME_TYPES = ["cli", "web", "protocol"];

/** Each adds tens of milliseconds to every command. */
const HEAVY = ["execa", "undici", "zod", "yaml", "pino", "chokidar"];

function layerOf(file) {
  return Object.keys(FOLDERS).find((layer) => FOLDERS[layer].includes(file.split("/")[0]));
}

const imports = sourceImports().map((entry) => ({
  ...entry,
  target: entry.specifier.startsWith(".") ? join(dirname(entry.file), entry.specifier) : undefined,
}));

// The client's own bundle: what its entry point reaches without import().
const eager = new Set(["cli/boot.ts", "cli/main.ts"]);
for (const file of eager) {
  for (const entry of imports) {
    if (entry.file === file && entry.target && !entry.isType && !entry.isLazy) eager.add(entry.target);
  }
}

function fault({ file, specifier, target, isType, isLazy }) {
  const from = layerOf(file);
  if (!from) return "its folder belongs to no layer; add it to scripts/check-imports.mjs";
  const isEager = eager.has(file) && !isType && !isLazy;
  if (!target) return isEager && HEAVY.includes(packageOf(specifier)) && "the client may load it only with import()";
  const to = layerOf(target);
  if (to === from || to === "base" || MAY_RUN[from].includes(to)) return false;
  if (to === "domain" || to === "outside") {
    if (isType && MAY_NAME_TYPES.includes(from)) return false;
    if (from === "cli") return isEager && "only a lazily loaded command may import a lower layer";
  }
  return `${from} may not import ${to}`;
}

const faults = imports.flatMap((entry) =>
  fault(entry) ? `src/${entry.file}: ${entry.specifier}: ${fault(entry)}` : [],
);
console.log(faults.length > 0 ? faults.join("\n") : `All ${imports.length} imports point the right way.`);
process.exitCode = faults.length > 0 ? 1 : 0;
