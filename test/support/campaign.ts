import { randomBytes } from "node:crypto";
import type { ModelRequest } from "./model.ts";
import type { Project } from "./project.ts";
import { commit, type Step, say, write } from "./steps.ts";
import type { World } from "./world.ts";

export const PLAN =
  "# Plan\n\n## Steps\nBuild it.\n\n## Acceptance criteria\nIt works.\n\n## Dependencies\nNone.\n\n## Rollback\nRevert.\n";

interface ItemOptions {
  after?: number[];
  check?: string;
  critical?: boolean;
  profile?: string;
  box?: string;
  /** By default the engineer commits `<number>.txt`, which the default check looks for. */
  engineer?: Step[];
  auditor?: Step[];
}

const idOf = (number: number) => `TASK-${String(number).padStart(3, "0")}`;
const newMarker = () => `job${randomBytes(4).toString("hex")}`;

/** A todo's item, with a script for each soldier that may be sent to it. */
export function scriptItem({ model }: World, number: number, options: ItemOptions = {}) {
  const { after = [], check = `test -f ${number}.txt`, critical, profile, box = " " } = options;
  const [id, marker] = [idOf(number), newMarker()];
  const steps = options.engineer ?? [commit({ [`${number}.txt`]: `${number}\n` }), say("Built.")];
  const fields = [
    after.length > 0 && `After: ${after.map(idOf).join(", ")}`,
    `Check: ${check}`,
    critical && "Critical: yes",
    profile && `Profile: ${profile}`,
    "Evidence:",
  ];
  return {
    text: `${[`- [${box}] ${id}: ${marker}`, ...fields.filter(Boolean).map((field) => `  - ${field}`)].join("\n")}\n`,
    engineer: model.script(steps, { marker }),
    auditor: model.script(options.auditor, { marker: `Audit ${id}: ${marker}` }).otherwise(say("VERDICT: PASS")),
    specialist: model.script([], { marker: `Diagnose ${id}: ${marker}` }).otherwise(say(`The cause of ${id} is X.`)),
  };
}

export const todoOf = (...items: { text: string }[]) => items.map(({ text }) => text).join("");

const PLANNERS = {
  explorer: "Find what the architect must know",
  librarian: "Look up what the architect must know",
  architect: "Plan the goal above",
  analyst: "Find what they have missed",
  critic: "Judge whether they can be carried out",
};
type Planner = keyof typeof PLANNERS;

/** A goal, and what each planning role answers to it. Once its steps have run out, a role is content. */
export function scriptGoal({ model }: World, steps: Partial<Record<Planner, Step[]>>) {
  const content = { analyst: "VERDICT: CLEAR", critic: "VERDICT: APPROVE" } as Record<Planner, string | undefined>;
  const roleOf = ({ users }: ModelRequest) =>
    Object.keys(PLANNERS).find((role) => users.join().includes(PLANNERS[role as Planner])) as Planner;
  const script = model.script().otherwise((request) => {
    const role = roleOf(request);
    return steps[role]?.shift() ?? say(content[role] ?? `Report of the ${role}.`);
  });
  return {
    goal: `Build ${script.marker}`,
    requests: (role: Planner) => script.requests.filter((request) => roleOf(request) === role),
  };
}

/** The architect writes a file where its brief says. */
export function writePaper(folder: "plans" | "todo", text: string): Step {
  return ({ users }) => write(new RegExp(`\\.vx/${folder}/[^\`]+`).exec(users.join())?.[0] ?? "", text);
}

export const draft = (todo: string, plan = PLAN) => [
  writePaper("plans", plan),
  writePaper("todo", todo),
  say("Planned."),
];

/** The campaign, once it is no longer running. */
export async function settled(project: Project, id: string) {
  await project.json("wait", id);
  return project.json("campaign", "status", id);
}

/** Starts a campaign on a todo, past its gate. */
export function startTodo(project: Project, todo: string, ...flags: string[]) {
  project.write({ ".vx/todo/work.md": todo });
  return project.json("campaign", "start", "--todo", ".vx/todo/work.md", "--yes", ...flags);
}

export const statuses = (campaign: { todo: { status: string }[] }) => campaign.todo.map(({ status }) => status);
