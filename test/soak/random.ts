import { createHash } from "node:crypto";

/** Seeded choices. Each job and each fault has a stream of its own, so that timing cannot change what they draw. */
export class Random {
  #draws = 0;

  constructor(readonly seed: string) {}

  below(limit: number) {
    return (
      createHash("sha256")
        .update(`${this.seed} ${this.#draws++}`)
        .digest()
        .readUInt32BE() % limit
    );
  }

  pick<T>(items: readonly T[]): T | undefined {
    return items[this.below(items.length || 1)];
  }

  shuffle<T>(items: readonly T[]) {
    const left = [...items];
    return items.flatMap(() => left.splice(this.below(left.length), 1));
  }
}
