import { setTimeout as sleep } from "node:timers/promises";
import { OTHER_SESSION } from "../commander/presence.ts";
import type { CommanderRecord } from "../commander/record.ts";
import type { CommanderAdapter, ScreenState } from "../harness/commander.ts";
import { hasKeyboard } from "../process/ancestry.ts";
import { isRunning } from "../process/identity.ts";
import { multiplexer, type Pane } from "../terminal/panes.ts";
import { type Batch, receiptLine } from "./batch.ts";
import type { Outbox } from "./outbox.ts";
import type { Hold, Wake } from "./wake.ts";

/** A screen is painted a little after the keys that change it, and looks idle for a moment between two turns. */
const REDRAW_DELAY = 300;
/** How long a UI gets to show a paste, or to start a turn. */
const UI_TIMEOUT = 3000;
/** After this long, a paste that has not appeared never will. */
const PASTE_TIMEOUT = 15_000;

const WORKING: Hold = { reason: "the commander is mid-turn", isAttended: true };
const DIALOG: Hold = { reason: "a dialog is open in the commander's pane" };
const DRAFT: Hold = { reason: "the commander's editor holds a draft" };
const UNSENT: Hold = { reason: "it was typed, but is still unsent in the commander's editor" };

type View = { state: ScreenState; text: string };

/** Types wakes into one commander's pane. It sends a paste and Enter, and never a key that clears or dismisses. */
export class PaneSender {
  readonly #outbox: Outbox;
  readonly #commander: CommanderRecord;
  readonly #pane: Pane;
  readonly #readScreen: NonNullable<CommanderAdapter["readScreen"]>;

  /** Returns undefined if vx cannot type into this commander's pane. */
  static of(outbox: Outbox, commander: CommanderRecord, { readScreen }: CommanderAdapter): PaneSender | undefined {
    const { pane, inPane } = commander;
    return pane && inPane && readScreen ? new PaneSender(outbox, commander, pane, readScreen) : undefined;
  }

  private constructor(
    outbox: Outbox,
    commander: CommanderRecord,
    pane: Pane,
    read: NonNullable<CommanderAdapter["readScreen"]>,
  ) {
    this.#outbox = outbox;
    this.#commander = commander;
    this.#pane = pane;
    this.#readScreen = read;
  }

  /** Types the wakes into the pane. `waiting` is called last, since wakes can be withdrawn while the screen is read. */
  async type(waiting: () => Wake[]): Promise<Hold | undefined> {
    const obstacle = (await this.#obstacle()) ?? (await sleep(REDRAW_DELAY).then(() => this.#obstacle()));
    const wakes = waiting();
    if (obstacle || wakes.length === 0) return obstacle;
    const batch = this.#outbox.pack(this.#commander.id, wakes, { kind: "typed", isSubmitted: false });
    await multiplexer(this.#pane).paste(this.#pane, batch.text);
    return this.follow(batch);
  }

  /** Continues submitting a typed batch from whatever step it had reached, even if an earlier sentinel started it. */
  async follow(batch: Batch): Promise<Hold | undefined> {
    const mark = (isSubmitted: boolean): void => this.#outbox.reroute(batch, { kind: "typed", isSubmitted });
    const isMarked = (): boolean => batch.route.kind === "typed" && batch.route.isSubmitted;
    let maybeSent = isMarked();
    let hasPressed = false;
    for (let deadline = Date.now() + UI_TIMEOUT; ; await sleep(25)) {
      const view = await this.#view();
      if ("reason" in view) {
        if (!maybeSent && isMarked()) mark(false);
        return view;
      }
      const { state, text } = view;
      const inEditor = state.kind === "dialog" ? "none" : editorHolds(state.editor, batch);
      const isShown = withoutWhitespace(text).includes(withoutWhitespace(receiptLine(batch.id)));
      // Behind a dialog, the line may still be in the editor.
      const hasBegun =
        state.kind === "dialog" ? isShown && maybeSent : isShown || (maybeSent && state.kind === "working");
      if (inEditor === "none" && hasBegun) return void this.#outbox.complete(batch);
      if (inEditor === "all" && state.kind === "idle" && !hasPressed) {
        // Storing the flag takes time, so the editor is read once more before Enter is pressed.
        if (!isMarked()) mark(true);
        else {
          await multiplexer(this.#pane).pressEnter(this.#pane);
          [hasPressed, maybeSent, deadline] = [true, true, Date.now() + UI_TIMEOUT];
        }
      } else if (Date.now() > deadline || inEditor === "part") {
        if (isMarked() && (inEditor !== "none" || !maybeSent)) mark(false);
        if (inEditor !== "none") return UNSENT;
        if (state.kind === "dialog") return DIALOG;
        // Enter emptied the editor, and a quick answer has already pushed the message off the screen.
        if (maybeSent) return void this.#outbox.complete(batch);
        if (Date.now() - batch.packedAt > PASTE_TIMEOUT) this.#outbox.release(batch);
        return { reason: "it was typed, but did not appear in the commander's editor" };
      }
    }
  }

  async #obstacle(): Promise<Hold | undefined> {
    const view = await this.#view();
    if ("reason" in view) return view;
    if (view.state.kind === "dialog") return DIALOG;
    if (view.state.kind === "working") return WORKING;
    return view.state.editor ? DRAFT : undefined;
  }

  async #view(): Promise<View | Hold> {
    const { ui, harness } = this.#commander;
    const found = await multiplexer(this.#pane).inspect(this.#pane);
    const hasUi = ui ? isRunning(ui) && (await hasKeyboard(ui.pid)) : found?.agent?.harness === harness;
    if (!found || !hasUi) return { reason: "the commander is not in the foreground of its pane" };
    // A session that herdr has only just reported must be recorded first, or a switch away from it would go unseen.
    if (found.agent && !this.#commander.session && (!found.agent.session || found.agent.harness === harness)) {
      return { reason: "herdr reports no session for the commander's pane yet" };
    }
    // The person can switch sessions at any moment, even after the last presence check.
    const [shown, own] = [found.agent?.session, this.#commander.session];
    if (shown && own && shown !== own) return { reason: OTHER_SESSION };
    const screen = await multiplexer(this.#pane).read(this.#pane);
    const state = this.#readScreen(screen);
    const isWorking = state.kind === "idle" && found.agent?.isIdle === false;
    return { state: isWorking ? { ...state, kind: "working" } : state, text: screen.lines.join("\n") };
  }
}

/** Whether the editor contains only the batch (`all`), the batch and other text (`part`), or not the batch (`none`). */
export function editorHolds(editor: string, { id, text }: Pick<Batch, "id" | "text">): "all" | "part" | "none" {
  const shown = withoutWhitespace(editor);
  const collapsed = withoutWhitespace(`[pasted ${text.split("\n").length}]`);
  const hasEnd = shown.includes(withoutWhitespace(receiptLine(id)));
  // A tall editor scrolls, and shows only its end.
  if (shown === collapsed || (hasEnd && withoutWhitespace(text).endsWith(shown))) return "all";
  return hasEnd || shown.includes(collapsed) ? "part" : "none";
}

/** A UI wraps and pads text unpredictably, so comparisons ignore whitespace. */
function withoutWhitespace(text: string): string {
  return text.replace(/\s+/g, "");
}
