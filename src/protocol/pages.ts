// What the pages and the sentinel say to each other, over one WebSocket a page.
import type { Problem } from "../base/error.ts";
import type { Forum } from "../forum/forum.ts";
import type { Format } from "../forum/source.ts";
import type { CampaignView, ItemView } from "./campaigns.ts";
import type { TaskStatus, TaskView } from "./tasks.ts";

export type PageRequest = { id: number; method: string; params: unknown } | { cancel: number };

/** Any number of events for a request, then its result or error. A `push` is the page's own state. */
export type PageReply<Push> =
  { id: number; event: unknown } | { id: number; result: unknown } | { id: number; error: Problem } | { push: Push };

export type GraphItem = Pick<
  ItemView,
  "id" | "title" | "status" | "detail" | "after" | "wave" | "task" | "check" | "model" | "needsApproval"
>;

export interface Audience {
  /** Who acts on Send. */
  who: "commander" | "soldier" | "campaign";
  state: "listening" | "working" | "absent";
  /** What it is doing, or why nobody listens. */
  detail: string | null;
}

export interface ForumView extends Pick<Forum, "id" | "subject" | "endedBy" | "queue" | "messages"> {
  title: string;
  status: TaskStatus | "aborted" | null;
  audience: Audience;
  graph: GraphItem[];
  rounds: number;
}

export type Content =
  | {
      format: Format;
      /** Changes whenever the page should be drawn again. */
      version: string;
      /** The file's name in the frame's folder, for the formats that a frame shows. */
      name: string;
      /** For the formats that the page draws itself. */
      text: string;
      /** A unified diff since the last round, or null before the first. */
      changes: string | null;
    }
  | { problem: Problem };

export type ForumPush = { forum: ForumView; frame: string } | { content: Content };

export type BoardCampaign = Pick<CampaignView, "id" | "title" | "status" | "progress" | "question"> & {
  graph: GraphItem[];
};

/** All of the muster but its tasks. */
export interface Board {
  project: { name: string; root: string };
  pending: { id: string; text: string; options: string[]; recommended: number | null; createdAt: number }[];
  campaigns: BoardCampaign[];
  mergeQueue: { id: string; step: string }[];
  pullRequests: { id: string; url: string | null; summary: string; tone: "ok" | "waiting" | "bad" }[];
  heldWakes: { id: string; headline: string; reason: string; createdAt: number }[];
  /** The last fortnight, oldest first. */
  spending: { day: string; cost: number | null; tokens: number }[];
  dayBudget: number | null;
}

/** The first one holds everything, and later ones what has changed. */
export interface MusterPush {
  isWhole: boolean;
  board?: Board;
  tasks: TaskView[];
  /** Tasks that failed to start, and left no record. */
  removed?: string[];
}

/** The WebSocket close code for a forum or a project that no longer exists. */
export const GONE = 4404;
