import { z } from "zod";
import type { Problem } from "../base/error.ts";
import type { CampaignSummary } from "./campaigns.ts";
import { method, nameParam, type Progress } from "./method.ts";
import type { TaskView } from "./tasks.ts";

/** What became of one task or campaign. With `--undo`, it is the revert that lands. */
export type LandingView = { id: string; base: string } & (
  | {
      landed: true;
      commit: string;
      /** `before`: the base had the work already. */
      how: "queue" | "pull_request" | "before";
      /** The names of the checks that passed. */
      checks: string[];
    }
  | {
      landed: false;
      problem: Problem;
      /** The end of a failed check's output. */
      output: string | null;
      /** Whether its soldier is now at work on the problem. */
      sentBack: boolean;
    }
);

export interface LandResult {
  tasks: TaskView[];
  campaigns: CampaignSummary[];
  landings: LandingView[];
  warnings: string[];
  /** The first problem, unless all landed. */
  error?: Problem;
}

export interface YoloState {
  yolo: boolean;
  checks: string[];
}

export const landingMethods = {
  land: method<LandResult, Progress>()(
    z.object({ ids: z.array(nameParam).min(1).max(1000), undo: z.boolean(), onto: nameParam.optional() }),
  ),
  yolo: method<YoloState>()(z.object({ on: z.boolean().optional() })),
};
