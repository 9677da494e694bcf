import { Listeners } from "../listeners.ts";
import type { Log } from "../log.ts";

export interface PendingItem {
  id: string;
  projectId: string;
  commander: string | null;
  text: string;
  options: string[];
  createdAt: number;
}

/** The commander's open questions to the person. */
export class Pending {
  readonly changed = new Listeners();

  constructor(_deps: { home: string; log: Log }) {}

  list(_projectId: string): PendingItem[] {
    return []; // SEAM
  }

  /** The person's answer, given on the muster. It reaches the commander as a wake. */
  answer(_id: string, _answer: string): void {} // SEAM

  start(): void {}
}
