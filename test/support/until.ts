import { setTimeout } from "node:timers/promises";

export const TIMEOUT = Number(process.env.VX_TEST_PATIENCE ?? 120_000);

/** For what sends no event, such as a screen: looks until `look` returns something truthy, and returns that. */
export async function until<T>(look: () => T | Promise<T>, describe: () => string | Promise<string> = () => `${look}`) {
  const deadline = performance.now() + TIMEOUT;
  for (let pause = 10; performance.now() < deadline; pause = Math.min(pause * 1.5, 250)) {
    const seen = await look();
    if (seen) return seen;
    await setTimeout(pause);
  }
  throw new Error(`Gave up waiting for ${await describe()}`);
}
