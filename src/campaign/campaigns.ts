import { Listeners } from "../listeners.ts";
import type { Log } from "../log.ts";

export class Campaigns {
  readonly changed = new Listeners();

  constructor(_deps: { home: string; log: Log }) {} // SEAM

  /** Called once at each start, just before the tasks'. Offer owed wakes here, and go on with unfinished work. */
  start(): void {}

  /** Whether the sentinel must stay up. */
  get busy(): boolean {
    return false;
  }

  /** Answers the open question of the campaign with this full id, for `vx decide`; null dismisses it. */
  async decide(_id: string, _reply: string | null): Promise<void> {} // SEAM
}
