/** A typed list of callbacks. Adding one returns the function that removes it. */
export class Listeners<Arguments extends unknown[] = []> {
  readonly #callbacks = new Set<(...values: Arguments) => void>();

  add(callback: (...values: Arguments) => void): () => void {
    this.#callbacks.add(callback);
    return () => this.#callbacks.delete(callback);
  }

  emit(...values: Arguments): void {
    for (const callback of [...this.#callbacks]) callback(...values);
  }
}
