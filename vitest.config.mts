import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.{ts,tsx}"],
    exclude: ["**/node_modules/**"],
    globalSetup: "test/support/global-setup.ts",
    // Most tests run real harnesses, and each of those keeps a core busy.
    maxWorkers: Math.min(Math.max(availableParallelism(), 2), 4),
    // Tests wait on events, so these only bound a hang, even on a loaded machine.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 90_000, interval: 50 } },
  },
});
