import { commitsChange } from "../../src/delivery/landing/change.ts";
import { MergeQueue } from "../../src/delivery/landing/queue.ts";
import { gitOf } from "../../src/project/context.ts";
import type { openServices } from "../camp/services.ts";
import type { Files } from "../support/project.ts";

type Services = ReturnType<typeof openServices>;
type Task = Awaited<ReturnType<Services["createCamp"]>>;

/** A merge queue over these services' camps, without the task engine. */
export function withQueue(services: Services) {
  const queue = new MergeQueue(services);
  const land = async ({ taskId, camp, opened }: Task, { checks, ...more } = {}) => {
    const { context } = services;
    const read = async () => {
      await opened.collect();
      return commitsChange(gitOf(context), await services.checkout.git("rev-parse", camp.branch), camp);
    };
    return (
      await queue.submit({ id: taskId, context, base: camp.base, read, checks: checks && (() => checks), ...more })
    ).outcome;
  };
  /** A camp with one commit. */
  const work = async (files: Files, order = {}) => {
    const task = await services.createCamp(order);
    const head = await task.folder.commit(files, `Write ${Object.keys(files).join(", ")}`);
    await task.sync();
    return { ...task, head };
  };
  return Object.assign(services, { queue, land, work });
}
