import { Listeners } from "../listeners.ts";
import type { Log } from "../log.ts";

export class Forums {
  readonly changed = new Listeners();

  constructor(_deps: { home: string; log: Log }) {} // SEAM

  /** Called once at each start, just before the tasks'. Offer owed wakes here, and go on with unfinished work. */
  start(): void {}

  /** Whether the sentinel must stay up. */
  get busy(): boolean {
    return false;
  }
}
