import { readdirSync, writeFileSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { prepare } from "../support/prepare.ts";
import { exitOnSignals } from "../support/world.ts";
import { Bench, benchmarks, type Figure } from "./bench.ts";

const USAGE = `Usage: npm run bench -- [filter...] [--quick] [--list] [--json FILE]

A filter is part of a benchmark's name or of its file's. --quick takes few rounds and small sizes, and judges no target.
The exit code is 1 if a benchmark fails or misses a target.`;

const { values: options, positionals: filters } = parseArgs({
  allowPositionals: true,
  options: {
    quick: { type: "boolean" },
    list: { type: "boolean" },
    json: { type: "string" },
    help: { type: "boolean" },
  },
});

const amount = (value: number, unit: string) =>
  `${value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 2 : value < 100 ? 1 : 0 })} ${unit}`;

function isMissed({ value, baseline, maxRatio, max }: Figure) {
  return !(value <= (max ?? Infinity) && value <= (maxRatio && baseline ? maxRatio * baseline.value : Infinity));
}

function row(measure: string, value: string, baseline: string, ratio: string, target: string) {
  console.log(
    `${measure.padEnd(62)} ${value.padStart(11)}  ${baseline.padEnd(36)} ${ratio.padStart(6)}  ${target}`.trimEnd(),
  );
}

function print(figure: Figure) {
  const { measure, value, unit, baseline, maxRatio, max } = figure;
  const limits = [maxRatio !== undefined && `≤ ${maxRatio}×`, max !== undefined && `≤ ${amount(max, unit)}`].filter(
    Boolean,
  );
  const verdict = limits.length === 0 || options.quick ? "" : isMissed(figure) ? " MISSED" : " met";
  row(
    `  ${measure}`,
    amount(value, unit),
    baseline ? `${amount(baseline.value, unit)} ${baseline.name}` : "",
    baseline?.value ? `${(value / baseline.value).toFixed(2)}×` : "",
    limits.join(", ") + verdict,
  );
}

async function choose() {
  const chosen = [];
  for (const file of readdirSync(import.meta.dirname).filter((name) => name.endsWith(".bench.ts"))) {
    await import(join(import.meta.dirname, file));
    chosen.push(
      ...benchmarks.splice(0).map(({ name, run }) => ({ name: `${file.replace(".bench.ts", "")}: ${name}`, run })),
    );
  }
  return chosen.filter(
    ({ name }) => filters.length === 0 || filters.some((filter) => name.toLowerCase().includes(filter.toLowerCase())),
  );
}

const chosen = await choose();
if (options.help || options.list || chosen.length === 0) {
  console.log(options.help ? USAGE : chosen.map(({ name }) => name).join("\n") || "No benchmark matches. See --list.");
  process.exit(chosen.length === 0 ? 1 : 0);
}

exitOnSignals();
prepare();
const machine = `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB, ${process.platform}, Node ${process.version}`;
console.log(`${machine}${options.quick ? " (quick: the figures mean little)" : ""}\n`);
row("Measure", "vx", "Baseline", "Ratio", "Target");

const figures: Figure[] = [];
let failures = 0;
for (const { name, run } of chosen) {
  console.log(name);
  const bench = new Bench(options.quick ?? false, (figure) => {
    figures.push(figure);
    print(figure);
  });
  try {
    await run(bench);
  } catch (error) {
    failures++;
    console.error("  FAILED:", error);
  } finally {
    bench.close();
  }
}

const misses = options.quick ? 0 : figures.filter(isMissed).length;
console.log(`\nFigures: ${figures.length}. Missed targets: ${misses}. Failed benchmarks: ${failures}.`);
if (options.json) writeFileSync(options.json, `${JSON.stringify({ machine, figures }, null, 2)}\n`);
process.exit(failures + misses > 0 ? 1 : 0);
