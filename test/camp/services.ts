import { onTestFinished } from "vitest";
import type { Camp, StartPoint } from "../../src/camp/camp.ts";
import { Camps } from "../../src/camp/camps.ts";
import { holdCommits, releaseCommits } from "../../src/camp/held-refs.ts";
import { chooseStartPoint } from "../../src/camp/start-point.ts";
import type { StrikeOptions } from "../../src/camp/strike.ts";
import { Configs } from "../../src/config/configs.ts";
import type { CallControl } from "../../src/host/host.ts";
import { LocalHost } from "../../src/host/local.ts";
import { gitOf } from "../../src/project/context.ts";
import { Projects } from "../../src/project/projects.ts";
import { newId } from "../../src/store/id.ts";
import type { Project } from "../support/project.ts";
import type { World } from "../support/world.ts";

export interface Order extends CallControl {
  taskId?: string;
  title?: string;
  base?: string;
  withChanges?: boolean;
  onTopOf?: string[];
  /** From `dispatch`, for a task that has waited. */
  startPoint?: StartPoint;
  /** Lets `camps.spares.refresh` make spares afterwards. */
  spares?: boolean;
}

/** The camp services of a sentinel that has just started, in this process, over one repository. */
export function openServices(world: World, checkout: Project, home = `${checkout.path}.state`) {
  const problems: string[] = [];
  const log = { info() {}, problem: (message: string, error?: unknown) => void problems.push(`${message}: ${error}`) };
  const projects = new Projects({ home, log });
  const host = new LocalHost({ home, log });
  const deps = { home, log, projects, configs: new Configs({ home, log }), host };
  const camps = new Camps(deps);
  const { id } = projects.setTrusted(projects.at(checkout.path), true);
  onTestFinished(() => {
    camps.spares.stop();
    return host.close();
  });

  const services = {
    ...deps,
    camps,
    checkout,
    problems,
    get context() {
      return { project: projects.get(id), env: world.env };
    },

    /** What a dispatch does before the task gets a camp. */
    async dispatch({ taskId = newId(), base, withChanges = false }: Order = {}) {
      const startPoint = await chooseStartPoint(services.context, { base, withChanges });
      const commits = [startPoint.tip, startPoint.changes].filter((commit) => commit !== null);
      await holdCommits(gitOf(services.context), taskId, commits);
      return { taskId, startPoint };
    },

    /** A task with a new camp. */
    async createCamp(order: Order = {}) {
      const { taskId = newId(), title = "Do it", base, withChanges = false, onTopOf = [], signal, progress } = order;
      const startPoint = order.startPoint ?? (await chooseStartPoint(services.context, { base, withChanges }));
      const request = { taskId, title, startPoint, onTopOf, harness: { name: "pi", acp: {} } };
      const camp = await camps.create(services.context, request, { signal, progress });
      if (!order.spares) camps.spares.stop();
      return services.open(taskId, camp);
    },

    /** An idle task's camp, whose record is kept current. `folder` works in it as its soldier would. */
    open(taskId: string, camp: Camp) {
      const opened = camps.open({
        id: taskId,
        camp,
        isIdle: true,
        get context() {
          return services.context;
        },
        recordBase(base, tip) {
          Object.assign(camp, { base, baseTips: [...camp.baseTips.filter((other) => other !== tip), tip] });
        },
      });
      return {
        taskId,
        camp,
        opened,
        folder: world.folder(camp.path),
        sync: () => opened.sync(),
        prepareTurn: (control: CallControl = {}) => opened.prepareTurn(control),
        inspect: () => opened.inspect(),
        assertLanded: () => opened.assertLanded(),
        async strike(options: StrikeOptions = {}) {
          const rescueRef = await opened.strike(options);
          await releaseCommits(gitOf(services.context), taskId);
          return rescueRef;
        },
      };
    },

    summarize: () => camps.summarize(id),

    /** Makes the spares now, and returns their folders. */
    async makeSpares() {
      await camps.spares.refresh(id);
      const listed = await host.listCamps({ project: id });
      return listed.filter(({ holder }) => holder === null).map(({ path }) => world.folder(path));
    },
  };
  return services;
}

export async function newServices(world: World, options: Parameters<World["project"]>[0] = {}) {
  return openServices(world, await world.project(options));
}

/** Runs a shell script that must succeed. */
export async function sh(folder: Project, script: string, ...args: string[]) {
  const { code, stdout, stderr } = await folder.run("sh", ["-ec", script, ...args]);
  if (code !== 0) throw new Error(`\`${script}\` exited with code ${code}: ${stdout}${stderr}`);
  return stdout.trimEnd();
}
