import { Camps } from "../../src/camp/camps.ts";
import { Configs } from "../../src/config/configs.ts";
import { Projects } from "../../src/project/projects.ts";
import { newId } from "../../src/store/id.ts";
import type { Project } from "../support/project.ts";
import type { World } from "../support/world.ts";

/** The camp services of a sentinel that has just started, in this process, over one repository. */
export function openField(world: World, checkout: Project, home = `${checkout.path}.state`) {
  const problems: string[] = [];
  const log = { info() {}, problem: (message: string, error?: unknown) => void problems.push(`${message}: ${error}`) };
  const projects = new Projects({ home, log });
  const services = { home, log, projects, configs: new Configs({ home, log }) };
  const camps = new Camps(services);
  camps.start();
  const { id } = projects.setTrusted(projects.at(checkout.path), true);
  const warmed: string[] = [];

  const field = {
    ...services,
    camps,
    checkout,
    problems,
    warmed,
    get context() {
      return { project: projects.get(id), env: world.env };
    },

    /** A task's camp. `folder` works in it as its soldier would. */
    async pitch({ base = undefined, withChanges = false, ...order }: Record<string, unknown> = {}) {
      const taskId = (order.taskId as string) ?? newId();
      const startPoint = await camps.survey(field.context, { base, withChanges });
      const camp = await camps.pitch(field.context, {
        taskId,
        title: "Do it",
        startPoint,
        onTopOf: [],
        warm: async (path) => void warmed.push(path),
        progress() {},
        signal: new AbortController().signal,
        ...order,
      });
      // Spares are made only where a test asks for them, with `tend`.
      if (!order.spares) await camps.stop();
      return {
        taskId,
        camp,
        folder: world.folder(camp.path),
        inspect: () => camps.inspect(field.context, camp),
        assertLanded: () => camps.assertLanded(field.context, camp),
        strike: async (options = {}) => (await camps.strike(field.context, taskId, camp, options)).rescueRef,
      };
    },
  };
  return field;
}

export async function newField(world: World, options: Parameters<World["project"]>[0] = {}) {
  return openField(world, await world.project(options));
}
