// The plan and the todo as files. The record is the truth: they are read up to the gate, and after it only written.

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { errorMessage, VxError } from "../base/error.ts";
import { oneLine } from "../base/text.ts";
import { editable, readBytes } from "../config/document.ts";
import type { Campaign, Item } from "./campaign.ts";
import { type Entry, outline } from "./todo/outline.ts";
import { tick } from "./todo/tick.ts";

interface PlanFile {
  text: string;
  /** Writes other text in the file's own encoding. */
  save(text: string): void;
}

export function readPlanFile(path: string): PlanFile | undefined {
  let bytes: Buffer | undefined;
  try {
    bytes = readBytes(path);
  } catch (error) {
    throw unreadable(errorMessage(error));
  }
  if (!bytes) return undefined;
  const { text, encode } = decodePlanFile(bytes, path);
  return { text, save: (next) => writeFileAtomic.sync(path, encode(next)) };
}

export function decodePlanFile(bytes: Buffer, path: string): ReturnType<typeof editable> {
  const decoded = editable(bytes);
  if (/[\0\ufffd]/.test(decoded.text)) throw unreadable(`${path}: it is not UTF-8 text.`);
  return decoded;
}

function unreadable(message: string): VxError {
  return new VxError("invalid_todo", message, { hint: "Give a UTF-8 text file of at most 256 KB." });
}

/** Where the todo is read from, up to the gate. */
export function todoPath(root: string, { files }: Pick<Campaign, "files">): string {
  return resolve(root, files.source ?? files.todo);
}

/** The texts of the plan and the todo, by their paths. */
export function planFilesOf({ files, draft }: Pick<Campaign, "files" | "draft">): Record<string, string> {
  return { ...(draft?.plan && { [files.plan]: draft.plan }), ...(draft && { [files.todo]: draft.todo }) };
}

export function writePlanFiles(root: string, campaign: Pick<Campaign, "files" | "draft">): void {
  for (const [path, text] of Object.entries(planFilesOf(campaign))) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileAtomic.sync(join(root, path), text);
  }
}

/** A folder that vx makes in the checkout hides itself from git. One that the person made stays as they have it. */
export function makeFolders(root: string, { files, draft }: Pick<Campaign, "files" | "draft">): void {
  for (const file of [files.todo, ...(draft?.plan ? [dirname(files.plan)] : [])]) {
    const folder = join(root, dirname(file));
    if (mkdirSync(folder, { recursive: true })) writeFileSync(join(folder, ".gitignore"), "*\n");
  }
}

/** Without the ticks and evidence that a model may have put in. */
export function blank(todo: string): string {
  const { entries } = outline(todo);
  return tick(todo, entries, new Map(entries.map(({ id = "" }) => [id, null])));
}

/** Keeps the boxes and evidence of one todo file as the record has them. */
export class TodoWriter {
  /** While the file holds what was last written, the text that it was made from need not be parsed again. */
  #last: { written: string; source: string; entries: Entry[] } | undefined;

  update(root: string, { files, items }: Campaign): void {
    const paper = readPlanFile(join(root, files.todo));
    if (!paper) return;
    const { source, entries } =
      this.#last?.written === paper.text ? this.#last : { source: paper.text, entries: outline(paper.text).entries };
    const written = tick(source, entries, new Map(items.map((item) => [item.id, evidenceLine(item)])));
    if (written !== paper.text) paper.save(written);
    this.#last = { written, source, entries };
  }
}

function evidenceLine({ stage, critical }: Item): string | null {
  if (stage.name !== "done") return null;
  const { command, result, commit } = stage.proof;
  const shown = oneLine(command, 400);
  const quoted = shown.includes("`") ? `\`\` ${shown} \`\`` : `\`${shown}\``;
  const merged = stage.mergedAs === commit ? "" : `, merged as ${stage.mergedAs.slice(0, 12)}`;
  return `${quoted} ${result} on ${commit.slice(0, 12)}${critical ? ", audit PASS" : ""}${merged}`;
}
