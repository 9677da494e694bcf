import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { toProblem, VxError } from "../../base/error.ts";
import type { Forum } from "../../forum/forum.ts";
import { MAX_SOURCE_BYTES } from "../../forum/source.ts";
import { unifiedDiff } from "../../git/commits.ts";
import { gitOf } from "../../project/context.ts";
import type { Content } from "../../protocol/pages.ts";
import { digestOf } from "../../store/id.ts";
import type { Services } from "../services.ts";
import { readDocument } from "./subjects.ts";

/** Comparing two texts that have little in common takes long. It runs in small steps, and gives up after this. */
const COMPARE_TIME = 3000;

export interface Reading {
  content: Content;
  /** What the next round will be compared with, if the person sends feedback now. */
  baseline?: string;
  /** The file to watch. */
  path?: string;
}

/** What a forum shows now, and how that differs from its last round. `assets` joins the version of a framed page. */
export async function readContent(services: Services, { id, subject }: Forum, assets: number): Promise<Reading> {
  const { forums, tasks } = services;
  try {
    const before = forums.baseline(id);
    if (subject.kind === "mission") {
      const task = tasks.get(subject.name);
      const head = task.work?.head;
      // A task is done before its last commit has been fetched.
      await tasks.camps.awaitSync(task);
      const [text, changes] = await Promise.all([
        task.camp ? tasks.diff(task.id) : "",
        before && head ? unifiedDiff(gitOf(tasks.context(task)), before, head).catch(() => null) : null,
      ]);
      if (text.length + (changes?.length ?? 0) > MAX_SOURCE_BYTES) {
        throw new VxError("too_large", "The diff is larger than 20 MB.", {
          hint: `Read it with \`vx diff ${task.id}\`.`,
        });
      }
      return { content: { format: "diff", name: "", text, version: digestOf(text), changes }, baseline: head };
    }
    const { format, name, text, path } = readDocument(services, subject);
    const changes = before === undefined ? null : await compare(name, before, text);
    const version = `${digestOf(text)}-${assets}`;
    // An empty page is an empty text, whatever its name.
    const shown = format === "text" || text.trim() === "" ? { format: "text" as const, text } : { format, text: "" };
    return { content: { ...shown, name, version, changes }, baseline: text, path };
  } catch (error) {
    return { content: { problem: toProblem(error) } };
  }
}

function compare(name: string, before: string, now: string): Promise<string | null> | string {
  if (before === now) return "";
  return new Promise((resolve) => {
    createTwoFilesPatch(name, name, before, now, undefined, undefined, {
      context: 3,
      headerOptions: FILE_HEADERS_ONLY,
      timeout: COMPARE_TIME,
      callback: (patch: string | undefined) => resolve(patch ?? null),
    });
  });
}
