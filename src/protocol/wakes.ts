import { z } from "zod";
import type { Environment } from "../base/environment.ts";
import { method, nameParam, textParam } from "./method.ts";

/** Wakes that go together. `text` is what the commander reads. */
export interface WakeMessage {
  id: string;
  text: string;
  wakes: { id: string; subject: string; headline: string; text: string }[];
}

export interface CommanderView {
  id: string;
  harness: string;
  session: string | null;
  /** Such as `tmux %3`, once it has been seen there. */
  pane: string | null;
  /** Why it is gone. */
  gone: string | null;
  /** A `vx sentinel await` of its own is waiting. */
  listening: boolean;
  /** How its next wake would go. */
  route: "api" | "await" | "typing";
  seenAt: number;
  pathVariables: Environment;
}

export interface WakesOverview {
  commanders: CommanderView[];
  held: {
    id: string;
    subject: string;
    projectId: string;
    commander: string | null;
    headline: string;
    createdAt: number;
    reason: string;
    /** It will arrive with no help from the person. */
    isAttended?: boolean;
  }[];
}

export interface QuestionView {
  id: string;
  text: string;
  options: string[];
  /** An option's number, from 1. */
  recommended: number | null;
  createdAt: string;
  /** What the person answered on the muster, until a commander has been told. */
  answer: string | null;
}

export const wakeMethods = {
  /** Null in a soldier or a headless run, and once a newer waiter came. The event names the process that it waits for. */
  wakeAwait: method<WakeMessage | null, { harnessPid: number }>()(z.object({}), { passive: true, readOnly: true }),
  wakeDrain: method<WakeMessage | null>()(z.object({})),
  /** The message has been printed. */
  wakeTaken: method<null>()(z.object({ id: nameParam }), { passive: true }),
  "wakes.overview": method<WakesOverview>()(z.object({}).optional(), { passive: true, readOnly: true }),
  pendingAdd: method<QuestionView>()(
    z.object({ text: textParam, options: z.array(z.string()), recommended: z.number().int().nullable() }),
  ),
  pendingList: method<{ pending: QuestionView[] }>()(z.object({}), { readOnly: true }),
  pendingClear: method<{ cleared: QuestionView[] }>()(
    z.object({ ids: z.union([z.array(nameParam), z.literal("all")]) }),
  ),
};
