import { installRelease, type Release } from "../support/release.ts";
import { World, type WorldOptions } from "../support/world.ts";

export interface Figure {
  measure: string;
  value: number;
  unit: string;
  /** The floor or the alternative, measured in the same run and the same unit. */
  baseline?: { name: string; value: number };
  /** The target, as a multiple of the baseline. */
  maxRatio?: number;
  /** The target, in the figure's own unit. */
  max?: number;
}

export interface Sample {
  median: number;
  p95: number;
  values: number[];
}

type Round = () => number | Promise<number>;

export const benchmarks: { name: string; run: (bench: Bench) => Promise<void> | void }[] = [];

/** Declares a benchmark. `run.ts` finds every `*.bench.ts` and runs them one at a time. */
export function benchmark(name: string, run: (bench: Bench) => Promise<void> | void) {
  benchmarks.push({ name, run });
}

export function summarize(values: number[]): Sample {
  const sorted = values.toSorted((a, b) => a - b);
  const at = (share: number) => sorted[Math.max(Math.ceil(sorted.length * share) - 1, 0)] ?? Number.NaN;
  return { median: at(0.5), p95: at(0.95), values };
}

export class Bench {
  readonly #worlds: World[] = [];

  constructor(
    /** A run that only shows that the benchmarks work. */
    readonly quick: boolean,
    readonly report: (figure: Figure) => void,
  ) {}

  size<T>(full: T, quick: T) {
    return this.quick ? quick : full;
  }

  /** Closed when the benchmark ends. */
  async world({ release, ...options }: WorldOptions & { release?: Release } = {}) {
    const world = await World.create(options);
    this.#worlds.push(world);
    if (release) installRelease(world, release);
    return world;
  }

  /** In milliseconds. A command that fails is no measurement, so a result with an exit code must have 0. */
  async time(action: () => unknown) {
    const start = performance.now();
    const result = (await action()) as { code?: unknown; text?: string } | undefined;
    const time = performance.now() - start;
    if (typeof result?.code === "number" && result.code !== 0) throw new Error(`Exited ${result.code}: ${result.text}`);
    return time;
  }

  /** Runs each contender in turn, round after round, so that a change in load falls on all alike. */
  async sample<const Contenders extends Round[]>(rounds: number, ...contenders: Contenders) {
    const values = contenders.map((): number[] => []);
    for (let round = 0; round < rounds; round++) {
      for (const [index, contender] of contenders.entries()) values[index]?.push(await contender());
    }
    return values.map(summarize) as { [Index in keyof Contenders]: Sample };
  }

  close() {
    for (const world of this.#worlds.splice(0)) world.close();
  }
}
