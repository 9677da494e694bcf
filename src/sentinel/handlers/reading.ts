import { VxError } from "../../base/error.ts";
import { LONGEST_TIMER } from "../../base/timer.ts";
import { findCheckout } from "../../git/repository.ts";
import type { Project } from "../../project/projects.ts";
import type { LogLine, Overview, Settled, taskMethods } from "../../protocol/tasks.ts";
import { isActive } from "../../task/task.ts";
import type { Handlers } from "../call.ts";
import { stream, until } from "../changes.ts";
import type { Services } from "../services.ts";
import { viewTask, viewTaskDetail } from "../views.ts";
import { findCampaign, openCampaigns } from "./campaigns.ts";
import { resolveSubject, resolveTask } from "./subject.ts";

export type ReadMethods = Pick<typeof taskMethods, "overview" | "task" | "wait" | "logs" | "diff">;

export function readHandlers(services: Services): Handlers<ReadMethods> {
  const { tasks } = services;
  return {
    async overview({ all, watch }, call) {
      const project = (): Project | undefined => call.knownProject ?? services.projects.find(call.caller.cwd);
      const read = (): Overview => overview(services, project(), call.caller.cwd, all);
      if (watch) return stream(services, call, read);
      const known = project();
      await tasks.camps.awaitFetches(tasks.open(known?.id));
      return all && known ? { ...read(), pool: await services.camps.summarize(known.id) } : read();
    },

    async task({ id: prefix, watch }, call) {
      const id = resolveTask(services, prefix, call);
      await tasks.camps.awaitSync(tasks.get(id));
      const read = () => viewTaskDetail(services, tasks.get(id));
      return watch ? stream(services, call, read) : read();
    },

    async wait({ ids, deadline }, call) {
      const subjects = ids.map((prefix) => resolveSubject(services, prefix, call));
      const taskIds = subjects.flatMap(({ kind, id }) => (kind === "task" ? id : []));
      const campaignIds = subjects.flatMap(({ kind, id }) => (kind === "campaign" ? id : []));
      const campaigns = (): Settled["campaigns"] => campaignIds.flatMap((id) => findCampaign(services, id) ?? []);
      const awaited = (): string[] => [
        ...taskIds.filter((id) => isActive(tasks.get(id))),
        ...campaigns().flatMap(({ id, status }) => (status === "running" ? id : [])),
      ];
      const stop = new AbortController();
      call.signal.addEventListener("abort", () => stop.abort(call.signal.reason));
      const timeOut = (): void =>
        stop.abort(
          new VxError("timeout", `Timed out while waiting for ${awaited().join(", ")}.`, {
            hint: "The work goes on. Wait again, or look with `vx status`.",
          }),
        );
      const timer =
        deadline === undefined ? undefined : setTimeout(timeOut, Math.min(deadline - Date.now(), LONGEST_TIMER));
      const settled = await until(services, stop.signal, () => {
        if (awaited().length === 0) return { tasks: taskIds.map((id) => tasks.get(id)), campaigns: campaigns() };
        const activity = taskIds.length === 1 && taskIds[0] && tasks.activity(tasks.get(taskIds[0]));
        if (activity) call.emit({ progress: activity });
        return undefined;
      }).finally(() => clearTimeout(timer));
      await Promise.all(settled.tasks.map((task) => tasks.camps.awaitSync(task)));
      return { ...settled, tasks: settled.tasks.map((task) => viewTask(services, task)) };
    },

    async logs({ id: prefix, follow }, call) {
      const id = resolveTask(services, prefix, call);
      if (!follow) return { id, lines: await tasks.log(id) };
      // The history's end can come again as news: lines from while it was read, and text that was still streaming.
      const early: LogLine[] = [];
      let overlap: LogLine[] | undefined;
      const show = (line: LogLine): void => {
        if (!overlap) early.push(line);
        else {
          const at = overlap.findIndex(({ kind, text }) => kind === line.kind && text === line.text);
          overlap = at < 0 ? [] : overlap.slice(at + 1);
          if (at < 0) call.emit(line);
        }
      };
      const stop = tasks.logged.add((taskId, line) => taskId === id && show(line));
      try {
        const history = await tasks.log(id);
        for (const line of history) call.emit(line);
        overlap = history.slice(-early.length - 1);
        for (const line of early) show(line);
        await tasks.settled(id, call.signal);
        return { id, lines: [] };
      } finally {
        stop();
      }
    },

    async diff({ id: prefix }, call) {
      const { kind, id } = resolveSubject(services, prefix, call);
      return { id, diff: await (kind === "task" ? tasks : services.campaigns).diff(id) };
    },
  };
}

function overview(services: Services, project: Project | undefined, cwd: string, all: boolean): Overview {
  const { tasks, wakes, pending } = services;
  const damaged = [...tasks.damagedRecords(), ...services.campaigns.damagedRecords()];
  const warnings = damaged.map(
    (path) => `A damaged record was set aside: ${path}. No work was touched; \`vx doctor\` says what is left to do.`,
  );
  // Outside any repository there is no project to mean, so it shows them all.
  const isShown = project !== undefined || findCheckout(cwd) === undefined;
  const records = isShown ? [...(all && project ? tasks.closed(project.id) : []), ...tasks.open(project?.id)] : [];
  return {
    tasks: records.sort((a, b) => a.createdAt - b.createdAt).map((task) => viewTask(services, task)),
    campaigns: project ? openCampaigns(services, project.id) : [],
    heldWakes: (isShown ? wakes.held(project?.id) : []).map(({ id, subject, headline, reason }) => ({
      id,
      subject,
      headline,
      reason,
    })),
    pending: project ? pending.list(project.id).length : 0,
    warnings,
  };
}
