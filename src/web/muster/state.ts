import { batch, computed, signal } from "@preact/signals";
import { VxError } from "../../base/error.ts";
import type { LandResult } from "../../protocol/landing.ts";
import type { Progress } from "../../protocol/method.ts";
import type { Board, MusterPush } from "../../protocol/pages.ts";
import type { ShipResult } from "../../protocol/shipping.ts";
import type { TaskView } from "../../protocol/tasks.ts";
import { Connection } from "../connection.ts";
import { showError, showToast } from "../ui/chrome.tsx";
import { sortTasks } from "./sections.ts";

export const board = signal<Board | undefined>(undefined);
export const tasks = signal(new Map<string, TaskView>());
export const filter = signal("");
/** The task whose details are open. */
export const opened = signal<string | undefined>(undefined);
/** The ids that have an action in progress, each with its latest progress text. */
export const acting = signal(new Map<string, string | undefined>());

export const connection = new Connection<MusterPush>((push) =>
  batch(() => {
    if (push.board) board.value = push.board;
    const next = new Map(push.isWhole ? [] : tasks.value);
    for (const task of push.tasks) next.set(task.id, task);
    for (const id of push.removed ?? []) next.delete(id);
    tasks.value = next;
  }),
);

export const sections = computed(() => sortTasks([...tasks.value.values()], board.value?.mergeQueue ?? []));

export function matches(...texts: (string | null)[]): boolean {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  return words.length === 0 || words.every((word) => texts.some((text) => text?.toLowerCase().includes(word)));
}

export function filtered(list: TaskView[]): TaskView[] {
  return list.filter(({ title, id, status, role, model }) => matches(title, id, status, role, model));
}

export function open(id: string | undefined): void {
  opened.value = id;
}

/** Runs one of the CLI's methods. A refusal is shown as the CLI would print it, and gives undefined. */
export async function act<Result>(ids: string[], method: string, params: object): Promise<Result | undefined> {
  const note = (progress?: string): void => {
    acting.value = new Map([...acting.value, ...ids.map((id) => [id, progress] as const)]);
  };
  note();
  try {
    return await connection.call<Result, Progress>(method, params, { onEvent: ({ progress }) => note(progress) });
  } catch (error) {
    showError(error);
    return undefined;
  } finally {
    acting.value = new Map([...acting.value].filter(([id]) => !ids.includes(id)));
  }
}

export async function land(ids: string[]): Promise<void> {
  const result = await act<LandResult>(ids, "land", { ids, undo: false });
  if (result?.error) showError(new VxError(result.error.code, result.error.message, result.error));
  else if (result) showToast({ text: `Landed on ${result.landings[0]?.base}.`, hint: result.warnings[0] });
}

export async function ship(id: string): Promise<void> {
  const result = await act<ShipResult>([id], "ship", { id, fix: false });
  if (!result) return;
  const { url, notes } = result;
  const text = url ? "Its pull request is open." : "Its branch is pushed, with no pull request.";
  showToast({ text, hint: notes.join(" "), href: url?.match(/^https?:\/\/.*/)?.[0] });
}
