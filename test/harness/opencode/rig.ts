import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { SoldierEvent } from "../../../src/harness/events.ts";
import { createDriver } from "../../../src/harness/opencode/driver.ts";
import type { Policy } from "../../../src/harness/policy.ts";
import type { SoldierSpec } from "../../../src/harness/soldier.ts";
import { fileWorld, type Step, tool, until } from "../../support/index.ts";

export const world = await fileWorld({ harnesses: ["opencode"] });
export const problems: unknown[] = [];
const deps = { home: world.vxHome, log: { info: () => {}, problem: (...words: unknown[]) => problems.push(words) } };
export const driver = createDriver(deps);
export const camp = await world.project();

const rules = (map: Record<string, string>) =>
  Object.entries(map).map(([pattern, decision]) => ({ pattern, decision })) as Policy["read"];
const MISSION: Policy = {
  read: rules({ "*": "allow" }),
  edit: rules({ "*": "allow" }),
  shell: rules({ "*": "allow", "git push*": "deny", "echo careful*": "ask" }),
  web: "deny",
  delegate: "allow",
  search: true,
};
export const SCOUT: Policy = {
  ...MISSION,
  edit: rules({ "*": "deny" }),
  shell: rules({ "*": "deny" }),
  delegate: "deny",
};
export const subagent = (prompt: string, background = false) =>
  tool("subagent", { agent: "general", description: "Help", prompt, background });
export const waitFor = (file: string) => `until [ -e ${file} ]; do sleep 0.05; done`;

let soldiers = 0;

export function open(changes: Partial<SoldierSpec> = {}) {
  const key = changes.key ?? `task${++soldiers}-1`;
  const spec: SoldierSpec = {
    key,
    title: "Test",
    stateDirectory: join(world.vxHome, key),
    camp: { path: camp.path },
    checkout: { root: camp.path, mainRoot: camp.path },
    model: null,
    effort: null,
    temperature: null,
    instructions: "You are a careful soldier.",
    policy: MISSION,
    readable: [],
    pathVariables: world.env,
    environment: () => ({ ...world.env, VX_TASK: key }),
    ...changes,
  };
  const events: SoldierEvent[] = [];
  const soldier = driver.open(spec, (event) => events.push(event));
  onTestFinished(() => soldier.forget());
  const all = <Type extends SoldierEvent["type"]>(type: Type) =>
    events.filter((event): event is Extract<SoldierEvent, { type: Type }> => event.type === type);
  const next = <Type extends SoldierEvent["type"]>(type: Type, index = 0) =>
    until(
      () => all(type)[index],
      () => `${type} among ${JSON.stringify([events, problems])}`,
    );
  return { key, soldier, events, all, next };
}

export async function start(steps: Step[], changes: Partial<SoldierSpec> = {}, attachments: string[] = []) {
  const script = world.model.script(steps);
  const opened = open(changes);
  await opened.soldier.prompt({ id: "m1", text: script.marker, attachments });
  return { ...opened, script };
}

/** What a new sentinel would be told. */
export async function watchAgain(key: string) {
  const again = open({ key });
  await again.soldier.watch();
  return again;
}
