import { join } from "node:path";
import { toProblem } from "../base/error.ts";
import { renderTemplate } from "../base/template.ts";
import type { Campaigns } from "../campaign/campaigns.ts";
import { questionsOf } from "../campaign/status.ts";
import type { Tasks } from "../task/tasks.ts";
import type { Feedback, Forum } from "./forum.ts";
import { describeNotes } from "./messages.ts";

export interface RelayDeps {
  tasks: Tasks;
  campaigns: Campaigns;
}

type RelayResult = Pick<Feedback, "state" | "remark">;

/**
 * Gives feedback to the soldier or the campaign that it is about. Doing so twice changes nothing. What they cannot
 * take, and a go-ahead that only a commander can act on, is left `waiting` for the commander.
 */
export async function relay(
  deps: RelayDeps,
  forum: Forum,
  feedback: Feedback,
  imageFolder: string,
): Promise<RelayResult> {
  const notes = describeNotes(forum, feedback.notes, imageFolder);
  const isCampaign = forum.subject.kind === "campaign";
  try {
    return isCampaign
      ? await toCampaign(deps, forum, feedback, notes)
      : await toSoldier(deps, forum, feedback, notes, imageFolder);
  } catch (error) {
    const { message } = toProblem(error);
    return { state: "waiting", remark: `This did not reach the ${isCampaign ? "campaign" : "soldier"}. ${message}` };
  }
}

export function isAtGate(campaigns: Campaigns, id: string): boolean {
  return questionsOf(campaigns.get(id))[0]?.kind === "gate";
}

async function toSoldier(
  { tasks }: RelayDeps,
  { subject }: Forum,
  feedback: Feedback,
  notes: string,
  imageFolder: string,
): Promise<RelayResult> {
  const { name: id, kind } = subject;
  if (feedback.ends && kind === "scout") return { state: "waiting", remark: null };
  if (feedback.notes.length === 0) return { state: "waiting", remark: `The work is approved for \`vx land ${id}\`.` };
  const text = renderTemplate("forum/follow-up", { isMission: kind === "mission", round: feedback.round, notes });
  const images = feedback.notes.flatMap((note) => note.images.map((name) => join(imageFolder, name)));
  const isGiven = tasks.get(id).followUps.some((each) => each.at >= feedback.at && each.text === text);
  if (!isGiven) await tasks.prompt(id, text, "commander", undefined, images);
  return feedback.ends
    ? {
        state: "waiting",
        remark: `The soldier has these comments. Once it is done, the work is approved for \`vx land ${id}\`.`,
      }
    : { state: "relayed", remark: null };
}

async function toCampaign(
  { campaigns }: RelayDeps,
  forum: Forum,
  feedback: Feedback,
  notes: string,
): Promise<RelayResult> {
  const id = forum.subject.name;
  if (!isAtGate(campaigns, id))
    return { state: "waiting", remark: "The campaign is not at its gate, so vx decided nothing." };
  // Another round of planning could change the checks, which the person has just approved as they are.
  const addendum = feedback.ends && notes ? `\n\n${renderTemplate("forum/addendum", { notes })}` : "";
  await campaigns.decide(id, feedback.ends ? "proceed" : `modify: ${notes}`, undefined, addendum);
  const remark = "Every engineer gets these comments with the plan. The items and their checks stay as they were.";
  return { state: "relayed", remark: addendum ? remark : null };
}
