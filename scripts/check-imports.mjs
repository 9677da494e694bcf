// Fails unless imports point one way: cli → protocol ← sentinel → domain → host ← worker, then outside world and base.
import { dirname, join } from "node:path";
import { packageOf, sourceImports } from "./imports.mjs";

const FOLDERS = {
  base: ["base"],
  cli: ["cli"],
  web: ["web"],
  protocol: ["protocol"],
  sentinel: ["sentinel"],
  domain: "machine task project wake commander camp delivery campaign roster cost forum scaffold doctor".split(" "),
  host: ["host"],
  worker: ["worker"],
  outside: "harness terminal git github store config process".split(" "),
};

/** What each layer may import, besides itself and base/. */
const MAY_RUN = {
  cli: ["protocol"],
  web: ["protocol"],
  protocol: [],
  sentinel: ["protocol", "domain", "host", "outside"],
  domain: ["host", "outside"],
  host: ["outside"],
  worker: ["host", "outside"],
  outside: [],
  base: [],
};

/** What is said between programs is made of the domain's values, so these may name its types. */
const MAY_NAME_TYPES = ["cli", "web", "protocol"];

/** Each adds tens of milliseconds to every command. */
const HEAVY = ["execa", "undici", "zod", "yaml", "pino", "chokidar"];

/** The two places where a worker is made: in the sentinel's process, and by `vx worker`. */
const STARTS_WORKER = ["host/local.ts", "cli/commands/worker.ts"];
/** The code that starts, follows and ends soldiers, set-ups and checks. */
const REACHES_CAMPS = /^(harness\/(detached\/|guard\/|\w+\/(driver|soldier)\.ts)|process\/(run|end)\.ts)/;
/** It runs the person's `notify` command in their checkout. */
const RUNS_NO_CAMP = ["wake/notifier.ts"];
/** These hold camps' references, and with no file system or processes they cannot follow one to the camp's files. */
const HOLDS_CAMPS = /^(task|campaign|delivery|camp|machine)\//;
/** Those among them that read the person's checkout or the sentinel's own folder. */
const READS_LOCAL_FILES =
  /^(task\/attachments|campaign\/(plan-files|runner|start)|delivery\/landing\/base|camp\/(copies|settings|source|transfer))\.ts$/;
/** With these, any path can be read or have a program run in it. */
const OPENS_PATHS = /^node:(fs|child_process)|\/(store\/files|git\/git)\.ts$/;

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
  if (HOLDS_CAMPS.test(file) && !READS_LOCAL_FILES.test(file) && OPENS_PATHS.test(specifier) && !isType)
    return "only the worker touches a camp's files";
  if (!target) return isEager && HEAVY.includes(packageOf(specifier)) && "the client may load it only with import()";
  const to = layerOf(target);
  if (to === "worker" && from !== "worker")
    return !STARTS_WORKER.includes(file) && "the worker is reached through a Host";
  const mayReachCamps = from === "worker" || from === "outside" || RUNS_NO_CAMP.includes(file);
  if (REACHES_CAMPS.test(target) && !mayReachCamps && !isType) return "only the worker touches a camp's processes";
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
