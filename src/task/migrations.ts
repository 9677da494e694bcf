import { basename } from "node:path";
import { z } from "zod";
import { LOCAL_HOST } from "../host/host.ts";
import type { Migrations } from "../store/format.ts";
import type { Delivery } from "./delivery.ts";

const format1 = z.looseObject({
  id: z.string(),
  changedAt: z.number(),
  followUps: z.array(z.looseObject({ from: z.string() })),
  footing: z.looseObject({}),
  wishes: z.unknown(),
  state: z.looseObject({ status: z.string(), question: z.looseObject({ askId: z.string().optional() }).optional() }),
  camp: z.looseObject({ path: z.string(), gitDir: z.string() }).nullable(),
  soldiers: z.array(z.unknown()),
  round: z.looseObject({}),
  chore: z.looseObject({ kind: z.string() }).nullable(),
  news: z.unknown(),
  newsCount: z.number(),
  notes: z.object({
    landing: z
      .object({
        /** They count only while `round` is the number of the commander's follow-ups. */
        repairs: z.number().default(0),
        awaited: z.boolean().default(false),
        round: z.number().default(0),
        triedAt: z.number().optional(),
        landed: z.unknown().optional(),
        undoneBy: z.string().optional(),
      })
      .optional(),
  }),
});

export const taskMigrations: Migrations = {
  1(record) {
    const old = format1.parse(record);
    const { footing, wishes, chore, news, newsCount, notes: _notes, camp, ...rest } = old;
    const { gitDir: _gitDir, ...place } = camp ?? {};
    const { status, question } = old.state;
    return {
      ...rest,
      requested: wishes,
      startPoint: { ...footing, tip: null },
      // The worker converts the worktree itself, the first time that its soldier is idle.
      camp: camp && { ...place, host: LOCAL_HOST, id: basename(camp.path), baseTips: [] },
      ignoredFiles: [],
      round: { ...old.round, toldOfIgnored: false },
      isInTurn: old.soldiers.length > 0 && (status === "running" || question?.askId !== undefined || chore !== null),
      delivery: deliveryOf(old),
      hasShipped: status === "shipped",
      pendingCleanup: chore,
      owedWake: news,
      wakeCount: newsCount,
    };
  },
};

function deliveryOf({ id, state, notes: { landing }, followUps, changedAt }: z.infer<typeof format1>): Delivery | null {
  if (state.status === "landed") {
    return { state: "landed", via: landing?.landed ? "queue" : "pull_request", undoneBy: landing?.undoneBy ?? null };
  }
  if (state.status === "shipped") return { state: "shipped" };
  if (state.status === "struck" || landing?.round !== followUps.filter(({ from }) => from === "commander").length) {
    return null;
  }
  const request = { goal: "land", by: "command", repairs: landing.repairs } as const;
  // Format 1 did not keep the reason.
  const problem = { code: "not_landed", message: "It did not land.", hint: `\`vx land ${id}\` says why.` };
  if (landing.triedAt === changedAt) return { state: "refused", ...request, problem };
  if (!landing.awaited) return null;
  return state.status === "done"
    ? { state: "waiting", ...request, isAnnounced: true }
    : { state: "repairing", ...request, problem };
}
