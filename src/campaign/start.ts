import { realpathSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { VxError } from "../base/error.ts";
import { oneLine } from "../base/text.ts";
import { branchName } from "../camp/branch-name.ts";
import { chooseStartPoint } from "../camp/start-point.ts";
import { contextOf } from "../project/context.ts";
import { unlessMissing } from "../store/files.ts";
import type { Requester } from "../task/request.ts";
import type { Campaign } from "./campaign.ts";
import { type CampaignDeps, conditionsOf } from "./context.ts";
import { readPersonsDraft } from "./drafts.ts";
import { createCampaign } from "./machine.ts";
import { makeFolders, writePlanFiles } from "./plan-files.ts";
import { progressOf, statusOf } from "./status.ts";
import type { CampaignStore } from "./store.ts";

/** A campaign to start. It has a goal, a todo or both. */
export interface CampaignOrder {
  /** The same for a request that is sent again. */
  id: string;
  goal: string;
  /** The person's own todo: an absolute path, or its text. */
  todo?: { path: string } | { text: string };
  gate: Campaign["gate"];
  quick: boolean;
  /** Start it even though another is unfinished. */
  beside: boolean;
  base?: string;
  budget?: number;
}

const TODO_FOLDER = ".vx/todo";

/** Checks the order and stores the campaign. Nothing is left behind if it throws. */
export async function startCampaign(
  deps: CampaignDeps,
  store: CampaignStore,
  order: CampaignOrder,
  { project, origin, commander }: Requester,
): Promise<Campaign> {
  const { id, goal, todo, gate, quick } = order;
  const owner = { projectId: project.id, origin, commander };
  const context = contextOf(deps, owner);
  const path = todo && "path" in todo ? todo.path : undefined;
  const files = filesFor(project.root, id, goal, path);
  const others = (): Campaign[] =>
    store.working().filter((other) => other.projectId === project.id && other.id !== id && !other.ending);

  const planned = others().find((other) => isOnlyPlanned(other) && other.files.todo === files.todo);
  const assertNoOtherCampaign = (): void => {
    const rival = others().find(
      (other) => other !== planned && (other.files.todo === files.todo || !(order.beside || isOnlyPlanned(other))),
    );
    if (rival && gate !== "stop") throw unfinishedError(rival, rival.files.todo !== files.todo);
  };
  assertNoOtherCampaign();
  // A fault in the configuration is reported now, not passed over as it is for work under way.
  deps.configs.get(project, context.env);
  const { base } = await chooseStartPoint(context, { base: order.base, withChanges: false });
  const text = todo && "text" in todo ? todo.text : undefined;
  const draft = todo && (await readPersonsDraft(deps, { ...owner, files }, text));
  if (!draft) await deps.roster.assign({ role: "architect" }, context, commander);
  assertNoOtherCampaign();
  if (planned && draft) {
    if (order.base !== undefined && base !== planned.base) throw otherBaseError(planned);
    if (order.budget) store.apply(planned.id, { type: "raised", budget: order.budget });
    store.apply(planned.id, { type: "adopted", origin, commander });
    return store.apply(planned.id, { type: "modified", draft, wish: "", gate });
  }
  const existing = store.find(id);
  if (existing) return existing;

  if (draft && text !== undefined) {
    makeFolders(project.root, { files, draft });
    writePlanFiles(project.root, { files, draft });
  }
  const heading = /^\s*# +(.+)/.exec(draft?.todo ?? "")?.[1];
  const title = oneLine(goal.trim().split("\n", 1)[0] || heading || basename(path ?? "A todo"), 100);
  const branch = branchName(`campaign-${id}`, title);
  const fields = { ...owner, id, title, goal, base, branch, files, quick, gate, budget: order.budget ?? null };
  const campaign = createCampaign(fields, draft, conditionsOf(deps, owner, 0));
  store.add(campaign);
  return campaign;
}

/** A todo in `.vx/todo/` is the campaign's own, and is ticked in place. Any other is left as it is, and copied there. */
function filesFor(root: string, id: string, goal: string, path: string | undefined): Campaign["files"] {
  const real = (folder: string) => unlessMissing(() => realpathSync(folder)) ?? folder;
  const isInPlace = path !== undefined && real(dirname(path)) === real(join(root, TODO_FOLDER));
  const name = basename(path ?? "").replace(/\.(md|markdown|txt)$/i, "");
  const slug = isInPlace ? name : relative("vx", branchName(id, goal || name));
  return {
    plan: `.vx/plans/${slug}/plan.md`,
    todo: `${TODO_FOLDER}/${isInPlace ? basename(path) : `${slug}.md`}`,
    source: isInPlace ? null : (path ?? null),
  };
}

function isOnlyPlanned({ gate, phase }: Campaign): boolean {
  return gate === "stop" && phase.name === "gate";
}

function unfinishedError(rival: Campaign, canStartBeside: boolean): VxError {
  const { id, title } = rival;
  const beside = canStartBeside ? ", or start this one beside it with --new" : "";
  return new VxError(
    "campaign_unfinished",
    `Campaign ${id} (${oneLine(title, 60)}) is unfinished: it is ${statusOf(rival)}. ${progressOf(rival)}`,
    { hint: `Go on with \`vx campaign resume ${id}\`, stop it with \`vx campaign abort ${id}\`${beside}.` },
  );
}

function otherBaseError({ id, base }: Campaign): VxError {
  return new VxError("conflicting_flags", `This todo belongs to campaign ${id}, which was planned on ${base}.`, {
    hint: `Leave out --base, or first run \`vx decide ${id} cancel\`.`,
  });
}
