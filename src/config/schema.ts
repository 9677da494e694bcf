import { z } from "zod";
import { amount, cap, duration, flag, list, milliseconds, oneOf, section, table, text, wholeNumber } from "./fields.ts";

const lowerCase = (name: string): string => name.trim().toLowerCase();
const name = z.preprocess((value) => (typeof value === "string" ? lowerCase(value) : value), text);

const decision = oneOf(["allow", "ask", "deny"]);

/** A bare decision stands for the rule `"*"`. */
function rules(normalize: (pattern: string) => string) {
  const pattern = (written: string): string => normalize(written.trim()).replace(/\*+/g, "*");
  return z.preprocess((value) => (typeof value === "string" ? { "*": value } : value), table(decision, pattern));
}

/** `*` crosses folders here, so `**` adds nothing, and a folder stands for what is in it. */
const pathRules = rules((pattern) =>
  pattern
    .replace(/^\.\//, "")
    .replace(/\*\*\//g, "*")
    .replace(/\/$/, "/*"),
);

const permissions = section({
  read: pathRules.describe("Files that may be read, by path from the camp's root."),
  edit: pathRules.describe("Files that may be changed, by path from the camp's root."),
  shell: rules((pattern) => pattern.replace(/\s+/g, " ")).describe("Commands that may be run, by pattern."),
  web: decision.describe("Fetching and searching the web."),
  delegate: decision.describe("Starting the harness's own subagents."),
});
export type Permissions = z.infer<typeof permissions>;

const tuning = {
  models: list(text).describe("A chain of [harness:]name[#variant], best first. A name may be a pattern or a family."),
  temperature: amount(0, 2).describe("Applied where the harness has a way."),
  skills: list(text).describe("Skills that are loaded into the soldier's instructions."),
};

/** All that the person can change in a built-in role. */
export const TUNABLE_KEYS = Object.keys(tuning);

export const roleSchema = section({
  ...tuning,
  description: text.describe("What the role does, in a line."),
  extends: name.describe("The role that this one starts from."),
  kind: oneOf(["mission", "scout"]).describe("Whether its tasks yield commits or a report."),
  mode: oneOf(["primary", "subagent", "all"]).describe("A primary role follows the commander's model."),
  use: text.describe("When the commander should pick it."),
  avoid: text.describe("When the commander should not."),
  requires: text.describe("A model pattern or family, without which the role is not offered."),
  permissions: permissions.describe("Laid over the configured permissions."),
  throwaway: flag.describe("A scout that keeps the configured shell, in a camp that is thrown away."),
  search: flag.describe("False takes the search tools away."),
  prompt: text.describe("The role's instructions. In a role's file, the text below the front matter."),
  wording: section({ claude: text, gpt: text, gemini: text }).describe("Added to the prompt for one model family."),
});
export type RoleSettings = z.infer<typeof roleSchema>;

export const profileSchema = section({
  ...tuning,
  when: text.describe("The kind of work that it suits."),
  prompt: text.describe("Added to the soldier's instructions."),
});

/** One layer of the configuration, as a person writes it. */
export const layerSchema = section({
  commanders: list(name).describe("The harnesses that `vx init` sets up as commanders."),
  harness: name.describe("The soldiers' harness. Default: the commander's, else the first installed."),
  acp: table(
    section({
      command: z.preprocess(
        (value) => (typeof value === "string" ? value.trim().split(/\s+/) : value),
        z.array(text, "must be a list, such as [my-agent, acp]").min(1, "must name a program"),
      ),
    }).refine((agent) => agent.command, "needs a command, such as `command: [my-agent, acp]`"),
    lowerCase,
  ).describe("Agents that speak the Agent Client Protocol, by the name to use as a harness."),
  maxSoldiers: wholeNumber(1, 1000).describe("Soldiers at work at once. More tasks are queued."),
  camp: section({
    setup: text.describe("A command that makes a new camp ready."),
    setupInputs: list(text).describe("Files whose change makes the set-up run again."),
    copy: list(text).describe("Ignored files to copy from the checkout into each camp."),
    spares: wholeNumber(0, 64).describe("Camps kept ready."),
  }),
  checks: table(text).describe("Commands that must pass before work lands, by name."),
  commandTimeout: duration.describe("The longest that a check or camp.setup may run."),
  budget: section({
    task: cap.describe("US dollars for one task."),
    day: cap.describe("US dollars for one day."),
    taskTokens: cap.describe("Tokens for one task. The default holds only where the price is unknown."),
    dayTokens: cap.describe("Tokens for one day."),
  }),
  notify: text.describe("Run when a person is needed, with the text as one more argument."),
  roles: table(roleSchema, lowerCase).describe("Changes to built-in roles, and custom roles."),
  profiles: table(profileSchema, lowerCase).describe("Kinds of work and the models that suit them."),
  permissions: permissions.describe("What soldiers may do: allow, ask or deny. The more specific rule wins."),
  fallback: section({
    switchAfter: duration.describe("A provider's wait longer than this moves a task down its chain."),
    waitAtMost: duration.describe("The longest that a task waits for a reset once its chain is spent."),
  }),
  ship: section({
    pollEvery: duration.describe(
      "How often GitHub is asked about vx's open pull requests; up to ten times as seldom while nothing changes.",
    ),
  }),
  automation: flag.describe("Campaigns pass their gates and go on after failures without asking."),
  ponytail: oneOf(["off", "lite", "full", "ultra"]).describe("How hard soldiers are held to writing little code."),
  wake: section({
    typeAfter: duration.describe("How long the API must fail before a wake is typed into the commander's pane."),
    silentAfter: duration.describe("How long a soldier may be silent, outside a tool call, before it is reported."),
  }),
  organisation: z
    .url({ protocol: /^https$/, error: "must be an https:// URL" })
    .describe("Where your organisation's defaults are. Only in the global or managed file."),
});
export type Settings = z.infer<typeof layerSchema>;

export const DEFAULTS = {
  commanders: [],
  maxSoldiers: 16,
  camp: { setupInputs: [], copy: [], spares: 1 },
  commandTimeout: "30m",
  budget: { task: 25, taskTokens: 50_000_000 },
  permissions: {
    read: { "*": "allow" },
    edit: { "*": "allow" },
    shell: { "*": "allow", "git push*": "deny" },
    web: "allow",
    delegate: "allow",
  },
  fallback: { switchAfter: "20s", waitAtMost: "12h" },
  ship: { pollEvery: "60s" },
  automation: false,
  ponytail: "full",
  wake: { typeAfter: "30s", silentAfter: "10m" },
} satisfies Settings;

/** The configuration with all layers merged and every default filled in. Durations are in milliseconds. */
export type Config = ReturnType<typeof toConfig>;

/** Turns merged settings into the values that code works with. A cap that is `off` is infinite. */
export function toConfig(settings: Settings) {
  const budget = { ...DEFAULTS.budget, ...settings.budget };
  const fallback = { ...DEFAULTS.fallback, ...settings.fallback };
  const wake = { ...DEFAULTS.wake, ...settings.wake };
  const finite = (limit?: number | "off"): number | undefined => (limit === "off" ? undefined : limit);
  const agents = Object.entries(settings.acp ?? {}).map(([key, { command = [] }]) => [key, { command }] as const);
  return {
    commanders: settings.commanders ?? [],
    harness: settings.harness,
    acp: Object.fromEntries(agents),
    maxSoldiers: settings.maxSoldiers ?? DEFAULTS.maxSoldiers,
    camp: {
      setup: settings.camp?.setup,
      setupInputs: settings.camp?.setupInputs ?? [],
      copy: settings.camp?.copy ?? [],
      spares: settings.camp?.spares ?? DEFAULTS.camp.spares,
    },
    checks: settings.checks ?? {},
    commandTimeout: milliseconds(settings.commandTimeout ?? DEFAULTS.commandTimeout),
    budget: {
      task: finite(budget.task) ?? Infinity,
      day: finite(budget.day),
      taskTokens: finite(budget.taskTokens) ?? Infinity,
      dayTokens: finite(budget.dayTokens),
    },
    notify: settings.notify,
    roles: settings.roles ?? {},
    profiles: settings.profiles ?? {},
    fallback: { switchAfter: milliseconds(fallback.switchAfter), waitAtMost: milliseconds(fallback.waitAtMost) },
    ship: { pollEvery: milliseconds(settings.ship?.pollEvery ?? DEFAULTS.ship.pollEvery) },
    automation: settings.automation ?? DEFAULTS.automation,
    ponytail: settings.ponytail ?? DEFAULTS.ponytail,
    wake: { typeAfter: milliseconds(wake.typeAfter), silentAfter: milliseconds(wake.silentAfter) },
  };
}
