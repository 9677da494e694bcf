import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { z } from "zod";
import type { Log } from "../../base/log.ts";
import { branchRef } from "../../git/refs.ts";
import { listProcesses } from "../../process/table.ts";
import { gitOf, type ProjectContext } from "../../project/context.ts";
import { Records } from "../../store/records.ts";
import { landedSchema } from "./outcome.ts";

/** Marks the git command that moves a base, which outlives a sentinel that is killed. */
export const MOVE_VARIABLE = "VX_LANDING";
const MOVE_TIMEOUT = 60_000;

const intentSchema = z.object({ head: z.string(), move: z.string(), landed: landedSchema });
export type Intent = z.infer<typeof intentSchema>;

/**
 * Each landing is written here before the base moves, and forgotten once its owner's record says so. After a crash,
 * the base itself tells whether it went through.
 */
export class Journal extends Records<Intent> {
  constructor({ home, log }: { home: string; log: Log }) {
    super(join(home, "landings"), intentSchema, log);
  }

  /** The landing under this id, if there is one and the base has it. One that never happened is forgotten. */
  async recover(context: ProjectContext, id: string): Promise<Intent | undefined> {
    const intent = this.read(id);
    if (!intent) return undefined;
    const { base, to } = intent.landed;
    for (const giveUpAt = Date.now() + MOVE_TIMEOUT; Date.now() < giveUpAt; await delay(100)) {
      const isMoving = listProcesses(`${MOVE_VARIABLE}=${intent.move}`).some((row) => row.marked);
      if ((await gitOf(context).attempt(["merge-base", "--is-ancestor", to, branchRef(base)])).code === 0)
        return intent;
      if (isMoving) continue;
      this.remove(id);
      break;
    }
    return undefined;
  }
}
