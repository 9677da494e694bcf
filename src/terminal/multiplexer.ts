import { z } from "zod";
import type { Environment } from "../base/environment.ts";
import type { Launch } from "../harness/soldier.ts";

/** Enough to find a pane again and to be sure that it is the same one. */
export const paneSchema = z.object({
  kind: z.enum(["tmux", "herdr"]),
  socket: z.string(),
  id: z.string(),
  /** Differs for a later pane with the same id, as after the multiplexer's restart. */
  identity: z.string(),
  /** The caller's own tmux, since a client of another version may not speak to the server. */
  program: z.string().optional(),
});
export type Pane = z.infer<typeof paneSchema>;

export interface PaneState {
  pane: Pane;
  /** The first process in the pane, usually a shell. */
  pid: number | undefined;
  title: string;
  /** Only herdr knows: null if it sees no agent there. */
  agent?: { harness: string; session: string | undefined; isIdle: boolean } | null;
}

export interface Screen {
  lines: string[];
  /** The line that holds the cursor, if the multiplexer reports it. */
  cursorLine?: number;
}

/** What vx needs of tmux or herdr. Only `find` and `inspect` check that a pane is still the same one. */
export interface Multiplexer {
  /** The pane that an environment names, if it exists. The variables may have leaked from another pane. */
  find(env: Environment): Promise<PaneState | undefined>;
  /** Undefined if the pane has ended. Throws if its state cannot be determined. */
  inspect(pane: Pane): Promise<PaneState | undefined>;
  read(pane: Pane): Promise<Screen>;
  /** As one paste, so that no line end submits it and no character opens a menu. */
  paste(pane: Pane, text: string): Promise<void>;
  pressEnter(pane: Pane): Promise<void>;
  open(beside: Pane, title: string, launch: Launch): Promise<Pane>;
  close(pane: Pane): Promise<void>;
}
