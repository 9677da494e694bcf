import type { Anchor } from "../../forum/forum.ts";

export interface Box {
  left: number;
  top: number;
  bottom: number;
}

/** What is needed to restore a frame after a reload. The parent page only stores it. */
export interface FrameState {
  path: string;
  x: number;
  y: number;
  /** The text at the top of the window, and how far down it was. */
  landmark?: { text: string; top: number };
  /** By selector: other things that were scrolled. */
  scrolled: Record<string, [number, number]>;
  /** What the person has entered, by field. */
  fields: Record<string, string[] | boolean>;
  /** Selectors of the buttons that were chosen. */
  pressed?: string[];
  focus?: string;
}

/** The reviewed page can forge any of these, so none of them submits feedback. */
export type FromFrame =
  | { type: "ready"; path: string }
  | { type: "restored" }
  | { type: "state"; state: FrameState }
  | { type: "pick"; anchor: Anchor; box: Box }
  | { type: "answer"; anchor: Anchor; text: string }
  | { type: "link"; href: string };

export interface Marks {
  /** The anchors of the queued notes, without their text. */
  pins: { number: number; anchor: Anchor }[];
  /** The anchor of the note being written. */
  active: Anchor | null;
  changedLines: number[];
  isCommenting: boolean;
}

export type ToFrame =
  | { type: "restore"; state: FrameState | undefined }
  | { type: "marks"; marks: Marks }
  /** A shortcut that was pressed before the frame had the focus. */
  | { type: "key"; key: string }
  | { type: "reveal"; anchor: Anchor };

export function postToParent(message: FromFrame): void {
  parent.postMessage(message, location.origin);
}
