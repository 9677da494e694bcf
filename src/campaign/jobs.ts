import type { Campaign, Item, Member } from "./campaign.ts";
import { awaited, unneeded } from "./members.ts";

/** Something that is due. Each is safe to repeat, and ends in an event after which it is no longer due. */
export type Job = {
  /** A job goes on for as long as one with its key is due. */
  key: string;
  /** A job waits for the one before it in its lane, even if that was called off. */
  lane: string;
} & (
  | { type: "run" | "halt" | "strike"; member: Member }
  | { type: "check"; item: Item; commit: string }
  | { type: "merge"; item: Item; commit: string; recheck: boolean }
  | { type: "publish" | "branch" | "clean_up" }
);

/** All that is due. It follows from the record alone, so a restart needs no path of its own. */
export function jobsOf(campaign: Campaign): Job[] {
  const { members, pause, ending, closure } = campaign;
  const forMember = (type: "run" | "halt" | "strike") => {
    return (member: Member): Job => ({ type, member, key: `${type} ${member.task} ${member.seen}`, lane: member.task });
  };
  const isFree = (member: Member): boolean => !member.halting;
  const cleanup = [
    ...members.filter((member) => member.halting).map(forMember("halt")),
    ...unneeded(campaign).filter(isFree).map(forMember("strike")),
  ];
  if (closure?.state === "closing" && cleanup.length === 0) return [own("clean_up")];
  // Checks and merges cost nothing, so a spent budget does not hold them up.
  if (ending || (pause && pause.kind !== "budget")) return cleanup;
  const soldiers = pause ? [] : awaited(campaign).filter(isFree).map(forMember("run"));
  return [...soldiers, ...ownJobs(campaign), ...cleanup];
}

/** What vx itself has to do for the campaign to go on. */
export function ownJobs({ phase, items }: Campaign): Job[] {
  if (phase.name === "publishing") return [own("publish")];
  if (phase.name === "branching") return [own("branch")];
  return items.flatMap((item): Job[] => {
    const { stage, id: lane } = item;
    if (stage.name === "checking") return [{ type: "check", item, commit: stage.commit, key: `check ${lane}`, lane }];
    if (stage.name !== "merging") return [];
    return [{ type: "merge", item, commit: stage.proof.commit, recheck: stage.recheck, key: `merge ${lane}`, lane }];
  });
}

function own(type: "publish" | "branch" | "clean_up"): Job {
  return { type, key: type, lane: "" };
}
