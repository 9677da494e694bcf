import { existsSync } from "node:fs";
import { join } from "node:path";
import { VxError } from "../../base/error.ts";
import { hasChanges } from "../../camp/start-point.ts";
import type { Project } from "../../project/projects.ts";
import type { Progress } from "../../protocol/method.ts";
import type { TaskView, taskMethods } from "../../protocol/tasks.ts";
import { idFor } from "../../store/id.ts";
import { activeRequest } from "../../task/delivery.ts";
import type { Requester } from "../../task/request.ts";
import { isActive, questionOf, type Task } from "../../task/task.ts";
import { findPane, type Pane } from "../../terminal/panes.ts";
import type { Call, Handlers } from "../call.ts";
import type { Services } from "../services.ts";
import { viewTask } from "../views.ts";
import { findCampaign } from "./campaigns.ts";
import type { ReadMethods } from "./reading.ts";
import { resolveSubject, resolveTask } from "./subject.ts";

/** A commander's shell tool gives up on a slow command, so a long set-up is left to go on with the task `queued`. */
const START_TIMEOUT = 30_000;

export function taskHandlers(services: Services): Handlers<Omit<typeof taskMethods, keyof ReadMethods>> {
  const { tasks } = services;
  const idOf = (prefix: string, call: Pick<Call, "knownProject">): string => resolveTask(services, prefix, call);
  // A task can be named from anywhere, even outside a repository.
  const by = async (call: Call): Promise<Requester | undefined> => call.knownProject && call.dispatcher();
  return {
    async dispatch({ nonce, pane, after, ...request }, call) {
      const dispatcher = await call.dispatcher();
      const { project, origin } = dispatcher;
      const earlier = after.map((prefix) => sameProject(tasks.resolve(prefix, project.id), project).id);
      const beside = pane ? await requirePane(call) : undefined;
      const context = { project, env: services.environments.lookUpOrPaths(origin) };
      const { id } = await tasks.dispatch({ ...request, id: idFor(nonce), after: earlier, pane: beside }, dispatcher);
      const task = await started(services, id, call);
      // Read only now, so that it does not compete with the soldier's start.
      const isUnseen = !request.withChanges && (await hasChanges(context).catch(() => false));
      const warnings = [
        ...(isUnseen
          ? [
              "Your checkout has uncommitted changes, which the soldier does not see. To include them, dispatch with --with-changes.",
            ]
          : []),
        ...(!project.trusted && existsSync(join(project.root, ".vx"))
          ? ["This project's .vx/ is ignored until you run `vx init` here."]
          : []),
      ];
      return withWarnings(viewTask(services, task), warnings);
    },

    async prompt({ id: prefix, text }, call) {
      const [id, requester] = [idOf(prefix, call), await by(call)];
      const wasLanding = activeRequest(tasks.get(id))?.goal === "land";
      const task = await tasks.prompt(id, text, "commander", requester);
      const lander = services.yolo.isOn(task.projectId) && !task.hasShipped ? "yolo" : `\`vx land ${id}\``;
      const warning = `Its landing was called off. Once it is done again, ${lander} lands it.`;
      return withWarnings(viewTask(services, task), wasLanding && !task.owner ? [warning] : []);
    },

    async decide({ id: prefix, answer }, call) {
      const { kind, id } = resolveSubject(services, prefix, call);
      if (kind === "task") return viewTask(services, await tasks.decide(id, answer, await by(call)));
      await services.campaigns.decide(id, answer, await by(call));
      return findCampaign(services, id) ?? null;
    },

    stop: async ({ id }, call) => viewTask(services, await tasks.stop(idOf(id, call))),

    async stopAll(_, call) {
      // Or a campaign would start its next items in their place.
      await services.campaigns.pause(call.project().id);
      const working = tasks.open(call.project().id).filter((task) => isActive(task) || questionOf(task));
      const stopped = await Promise.all(working.map((task) => tasks.stop(task.id)));
      return { tasks: stopped.map((task) => viewTask(services, task)) };
    },

    async redispatch({ id: prefix, fresh }, call) {
      const { id } = await tasks.redispatch(idOf(prefix, call), { fresh }, await by(call));
      return viewTask(services, await tasks.started(id, () => true));
    },

    strike: async ({ id, discard }, call) => viewTask(services, await tasks.strike(idOf(id, call), { discard })),

    async attach({ id: prefix }, call) {
      const id = idOf(prefix, call);
      return { id, launch: await tasks.attach(id, call.caller.pid) };
    },

    detach: async ({ id }) => viewTask(services, await tasks.detach(id)),
  };
}

function withWarnings(view: TaskView, warnings: string[]): TaskView {
  return { ...view, warnings: [...view.warnings, ...warnings] };
}

async function started({ tasks }: Services, id: string, call: Call<Progress>): Promise<Task> {
  const stop = tasks.activityChanged.add((changed) => {
    const task = changed === id ? tasks.find(id) : undefined;
    const progress = task?.state.status === "queued" && tasks.activity(task);
    if (progress) call.emit({ progress });
  });
  let timer: NodeJS.Timeout | undefined;
  let hasReturned = false;
  try {
    return await Promise.race([
      tasks.started(id, () => hasReturned || call.signal.aborted),
      new Promise<Task>((resolve) => {
        timer = setTimeout(() => resolve(tasks.get(id)), START_TIMEOUT);
      }),
    ]);
  } finally {
    hasReturned = true;
    clearTimeout(timer);
    stop();
  }
}

async function requirePane({ caller }: Pick<Call, "caller">): Promise<Pane> {
  const pane = await findPane(caller);
  if (pane) return pane;
  throw new VxError("no_pane", "--pane needs herdr or tmux, and this command is in neither.", {
    hint: "Leave out --pane, and watch with `vx logs <id> -f` or `vx attach <id>`.",
  });
}

function sameProject(task: Task, project: Project): Task {
  if (task.projectId === project.id) return task;
  throw new VxError("other_project", `Task ${task.id} belongs to another project.`, {
    hint: "Give --after a task of this project.",
  });
}
