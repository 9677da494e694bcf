import { commitsChange } from "../../src/delivery/landing/change.ts";
import { MergeQueue } from "../../src/delivery/landing/queue.ts";
import { gitOf } from "../../src/project/context.ts";
import type { openField } from "../camp/services.ts";
import type { Files } from "../support/project.ts";

type Field = ReturnType<typeof openField>;
type Pitched = Awaited<ReturnType<Field["pitch"]>>;

/** A merge queue over a field's camps, without the task engine. */
export function withQueue(field: Field) {
  const queue = new MergeQueue(field);
  const land = async ({ taskId, camp, opened }: Pitched, { checks, ...more } = {}) => {
    const { context } = field;
    const read = async () => {
      await opened.collect();
      return commitsChange(gitOf(context), await field.checkout.git("rev-parse", camp.branch), camp);
    };
    return (
      await queue.submit({ id: taskId, context, base: camp.base, read, checks: checks && (() => checks), ...more })
    ).outcome;
  };
  /** A camp with one commit. */
  const work = async (files: Files, order = {}) => {
    const task = await field.pitch(order);
    const head = await task.folder.commit(files, `Write ${Object.keys(files).join(", ")}`);
    await task.sync();
    return { ...task, head };
  };
  return Object.assign(field, { queue, land, work });
}
