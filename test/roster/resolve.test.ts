import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { VxError } from "../../src/base/error.ts";
import { asCandidate, planFallback } from "../../src/roster/fallback.ts";
import { isOn, isWorthRetrying, toLimit } from "../../src/roster/limits.ts";
import { expand, formatModel, parseModel, withoutGatewayKeys } from "../../src/roster/models.ts";
import { resolveModel } from "../../src/roster/resolve.ts";
import { findProfile, findRole, namesOf } from "../../src/roster/roles.ts";
import { desk, PROJECT } from "../support/desk.ts";

const ANTHROPIC = [
  "claude-sonnet-4-20250514",
  "claude-sonnet-4-5",
  "claude-sonnet-4-5-20250929",
  "claude-3-7-sonnet",
  "claude-opus-4-1",
  "claude-opus-4-6",
  "claude-haiku-4-5",
].map((name) => `anthropic/${name}`);
const OPENAI = ["gpt-4o", "gpt-5.2", "gpt-5.10", "gpt-5.10-pro", "gpt-5-nano", "gpt-5.3-codex", "gpt-oss-120b"].map(
  (name) => `openai/${name}`,
);
const FREE = ["hosted/minimax-m2", "hosted/grok-code", "router/minimax-m2:free"];
const HARNESSES = ["opencode", "claude", "codex"];

/** The first name of each harness is its default. */
function sources(offered: Record<string, string[]>, { commander, limits = [] } = {}) {
  const asked: string[] = [];
  const catalogue = async (harness: string) => {
    asked.push(harness);
    if (!offered[harness]) throw new VxError("harness_missing", `${harness} is not installed.`, { hint: "" });
    const offers = offered[harness].map((name, index) => ({
      name,
      provider: name.split("/")[0],
      variants: ["medium", "high"],
      connected: !name.startsWith("hosted/"),
      isDefault: index === 0,
    }));
    return { offers, open: false };
  };
  const commanderModel = async () => commander;
  return { harnesses: HARNESSES, usualHarness: () => "opencode", catalogue, commanderModel, limits, asked };
}

function request(requested, config = "") {
  const stack = desk({ [PROJECT]: config }).stack();
  const profile = requested.profile && findProfile(requested.profile, stack);
  return { requested, role: findRole(requested.role ?? "engineer", stack), profile };
}

const picked = async (requested, on, config = "") =>
  formatModel((await resolveModel(request(requested, config), on)).choice);

test("a model's name is taken apart without losing its own colons", () => {
  expect(parseModel("ollama/qwen3.5:9b", HARNESSES)).toEqual({
    harness: null,
    name: "ollama/qwen3.5:9b",
    effort: null,
  });
  fc.assert(
    fc.property(
      fc.constantFrom(...HARNESSES),
      fc.stringMatching(/^[\w./:-]{1,20}$/),
      fc.constantFrom("high", null),
      (harness, name, effort) => {
        expect(parseModel(formatModel({ harness, model: name, effort }), HARNESSES)).toEqual({ harness, name, effort });
      },
    ),
    { seed: 5 },
  );
});

test.each([
  [{ role: "engineer" }, "anthropic/claude-sonnet-4-5"],
  [{ role: "oracle" }, "openai/gpt-5.10#high"],
  [{ role: "architect" }, "anthropic/claude-opus-4-6#high"],
  [{ role: "explorer" }, "anthropic/claude-haiku-4-5"],
  [{ role: "deep-worker" }, "openai/gpt-5.3-codex#medium"],
  [{ role: "specialist" }, "openai/gpt-4o"],
  [{ profile: "quick" }, "anthropic/claude-haiku-4-5"],
  [{ model: "GPT-5.2", effort: "HIGH" }, "openai/gpt-5.2#high"],
  [{ model: "hosted/grok-code" }, "hosted/grok-code"],
])("%j gets %s", async (requested, model) => {
  expect(await picked(requested, sources({ opencode: [...OPENAI, ...ANTHROPIC, ...FREE] }))).toBe(`opencode:${model}`);
});

test.each([
  ["anthropic", "claude-sonnet-4-5-20250929", true],
  ["anthropic", "sonnet[1m]", true],
  ["anthropic", "claude-sonet-4-5", false],
  ["anthropic", "gpt-5.2", false],
  ["openai", "gpt-4o", true],
  ["openai", "sonnet-5", false],
  ["gateway", "qwen3-coder", true],
  ["gateway", "glm-5", true],
  ["gateway", "sonnte", false],
])("at %s, the unlisted name %s may exist: %s", (provider, model, exists) => {
  const names = ["claude-sonnet-5-6", "sonnet", "gpt-6", "gpt-6-codex"];
  const offers = names.map((name) => ({ name, provider, variants: [], connected: true, isDefault: true }));
  expect(expand({ harness: "h", model, effort: null, why: "" }, { offers, open: true })).toHaveLength(Number(exists));
});

test("flags win over the person's chain, that over the commander's model, and that over the built-in chain", async () => {
  const offered = { opencode: ["a/default", "a/flag", "a/config", "a/commander", "openai/gpt-5.3-codex"] };
  const on = sources(offered, { commander: "a/commander#high" });
  const config = "roles: { deep-worker: { models: [a/config] } }";
  expect(await picked({ role: "deep-worker", model: "a/flag" }, on, config)).toBe("opencode:a/flag");
  expect(await picked({ role: "deep-worker", profile: "deep" }, on, config)).toBe("opencode:a/config");
  expect(await picked({ role: "deep-worker" }, on)).toBe("opencode:a/commander#high");
  expect(await picked({ role: "deep-worker" }, sources(offered))).toBe("opencode:openai/gpt-5.3-codex#medium");
  expect(await picked({ role: "librarian" }, on)).toBe("opencode:a/default");
});

test("built-in chains give a connected model on the soldiers' harness, whatever is offered", async () => {
  const stack = desk().stack();
  const roles = namesOf("roles", stack).filter((name) => name !== "deep-worker");
  const offers = fc.shuffledSubarray([...ANTHROPIC, ...OPENAI, ...FREE, "mock/m1"], { minLength: 1, maxLength: 5 });
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...roles), offers, async (name, opencode) => {
      const on = sources({ opencode, claude: ["sonnet"] });
      const resolving = resolveModel({ requested: {}, role: findRole(name, stack) }, on);
      const connected = opencode.filter((model) => !FREE.includes(model));
      if (connected.length === 0) return void (await expect(resolving).rejects.toMatchObject({ code: "no_model" }));
      const { choice, chain } = await resolving;
      for (const { model } of [choice, ...chain]) expect(connected).toContain(model);
      expect(on.asked).not.toContain("claude");
    }),
    { seed: 5, numRuns: 400 },
  );
});

test("a key that was exported for a gateway does not connect its provider in another harness", async () => {
  const behindGateway = (opencode: string[]) => {
    const on = sources({ opencode });
    const env = { ANTHROPIC_BASE_URL: "https://gateway.example" };
    return { ...on, catalogue: async (harness) => withoutGatewayKeys(await on.catalogue(harness), env) };
  };
  const sonnet = "opencode:anthropic/claude-sonnet-4-5";
  expect(await picked({}, behindGateway(["local/m", ...ANTHROPIC]))).toBe("opencode:local/m");
  expect(await picked({ model: "anthropic/*sonnet*" }, behindGateway(["local/m", ...ANTHROPIC]))).toBe(sonnet);
  expect(await picked({}, behindGateway(ANTHROPIC))).toBe(sonnet);
});

test("a chain passes over what is not there and says so, and asks no later harness", async () => {
  const on = sources({ opencode: ["a/one"], claude: ["sonnet"] });
  const config = 'roles: { engineer: { models: ["codex:x", a/gone, a/one, "claude:sonnet"] } }';
  const { choice } = await resolveModel(request({}, config), on);
  expect(choice).toMatchObject({ model: "a/one", why: expect.stringMatching(/project layer.*codex:x.*a\/gone/) });
  expect(on.asked).not.toContain("claude");
  expect(await picked({ harness: "claude" }, on, config)).toBe("claude:sonnet");
});

test.each([
  [{ model: "a/on" }, "", "unknown_model", "It offers: a/one, a/two."],
  [{}, "roles: { engineer: { models: [b/*] } }", "unknown_model", "a/one"],
  [{ model: "a/one#huge" }, "", "unknown_effort", "medium, high"],
  [{ model: " " }, "", "usage", "vx models"],
  [{ effort: "huge" }, "", "unknown_effort", "medium, high"],
  [{ model: "claude:opus", harness: "opencode" }, "", "conflicting_flags", ""],
  [{ role: "deep-worker" }, "", "role_unavailable", "--model"],
])("%j with %j is refused as %s", async (requested, config, code, hint) => {
  const refused = picked(requested, sources({ opencode: ["a/one", "a/two"] }), config);
  await expect(refused).rejects.toMatchObject({ code, hint: expect.stringContaining(hint) });
});

describe("falling back", () => {
  const NOW = 1_800_000_000_000;
  const HOUR = 3_600_000;
  const settings = { switchAfter: 20_000, waitAtMost: 12 * HOUR };
  const OFFERED = { opencode: ["a/one", "a/two", "b/three", "c/outside"], claude: ["sonnet"] };

  /** A task on that chain, and a way to make its present model fail. */
  async function task(models: string[]) {
    const on = sources(OFFERED);
    const asked = { requested: {}, role: { name: "engineer", models: [], own: { models, why: "own" } } };
    const assignment = await resolveModel(asked, on);
    const fail = async (failure, retry?) => {
      const failed = asCandidate(assignment.choice, await on.catalogue(assignment.choice.harness));
      const limit = toLimit(failed, failure, { retry, switchAfter: settings.switchAfter, now: NOW });
      on.limits = [...on.limits.filter((known) => !isOn(known, failed)), limit];
      const fallback = await planFallback({ assignment, limit, isRetrying: Boolean(retry), now: NOW }, on, settings);
      if (fallback.action === "switch") assignment.choice = fallback.choice;
      return fallback;
    };
    return { assignment, fail, another: async () => (await resolveModel(asked, on)).choice };
  }

  test("a short wait is left to the harness, a long or repeated one is not", () => {
    const worth = (cause, attempt, wait) => isWorthRetrying({ cause }, { attempt, at: NOW + wait }, 20_000, NOW);
    expect(worth("rate_limit", 1, 2000)).toBe(true);
    expect([worth("rate_limit", 1, 60_000), worth("outage", 6, 2000), worth("auth", 1, 500)]).not.toContain(true);
  });

  test("other tasks skip the limited provider, and its other models come last", async () => {
    const { fail, another } = await task(["a/one", "a/two", "b/three"]);
    expect(await fail({ cause: "quota" })).toMatchObject({ action: "switch", choice: { model: "b/three" } });
    expect(await another()).toMatchObject({ model: "b/three", why: expect.stringContaining("a/one is out of quota") });
    expect(await fail({ cause: "auth" })).toMatchObject({ action: "switch", choice: { model: "a/two" } });
    expect(await fail({ cause: "quota" })).toMatchObject({
      action: "fail",
      reason: expect.stringContaining("chain is spent"),
    });
  });

  test("a spent chain waits for the earliest reset that a provider stated", async () => {
    const { fail } = await task(["a/one", "claude:sonnet"]);
    await fail({ cause: "rate_limit", resetAt: NOW + HOUR });
    const fallback = await fail({ cause: "quota", resetAt: NOW + 2 * HOUR });
    expect(fallback).toMatchObject({ action: "wait", until: NOW + HOUR, choice: { model: "a/one" } });
  });

  test("with nothing to switch to, it stays while the harness retries, and waits for no distant reset", async () => {
    const { fail } = await task(["a/one"]);
    expect(await fail({ cause: "outage" }, { attempt: 7, at: NOW + 32_000 })).toEqual({ action: "stay" });
    expect(await fail({ cause: "rate_limit", resetAt: NOW + 1000 })).toEqual({ action: "fail", reason: "" });
    expect((await fail({ cause: "quota", resetAt: NOW + 100 * HOUR })).reason).toContain("waitAtMost");
  });

  test("any run of failures tries each model of the chain once, and no other", async () => {
    const chains = fc.shuffledSubarray(["a/one", "a/two", "b/three", "claude:sonnet"], { minLength: 1 });
    const failure = fc.record({
      cause: fc.constantFrom("auth", "quota", "rate_limit", "outage", "model"),
      resetAt: fc.constantFrom(undefined, NOW + 1000, NOW + HOUR),
    });
    await fc.assert(
      fc.asyncProperty(chains, fc.array(failure, { minLength: 5 }), async (models, failures) => {
        const { assignment, fail } = await task(models);
        const tried = [];
        for (const each of failures) {
          tried.push(formatModel(assignment.choice).replace("opencode:", ""));
          if ((await fail(each)).action !== "switch") break;
        }
        expect(tried.sort()).toEqual(models.toSorted());
      }),
      { seed: 5, numRuns: 200 },
    );
  });
});
