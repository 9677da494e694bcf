import { gitOf } from "../../src/camp/ground.ts";
import { commitsChange } from "../../src/landing/change.ts";
import { MergeQueue, type Submission } from "../../src/landing/queue.ts";
import type { openField } from "../camp/field.ts";
import type { Files } from "../support/project.ts";

type Field = ReturnType<typeof openField>;
type Pitched = Awaited<ReturnType<Field["pitch"]>>;

/** A merge queue over a field's camps, without the task engine. */
export function withQueue(field: Field) {
  const queue = new MergeQueue(field);
  const land = async ({ taskId, camp }: Pitched, more: Partial<Submission> = {}) => {
    const { ground } = field;
    const read = async () => commitsChange(gitOf(ground), await field.checkout.git("rev-parse", camp.branch), camp);
    return (await queue.submit({ id: taskId, ground, base: camp.base, read, ...more })).outcome;
  };
  /** A camp with one commit. */
  const work = async (files: Files, order = {}) => {
    const task = await field.pitch(order);
    return { ...task, head: await task.folder.commit(files, `Write ${Object.keys(files).join(", ")}`) };
  };
  return Object.assign(field, { queue, land, work });
}
