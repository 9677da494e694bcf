import { TASK_VARIABLE } from "../base/environment.ts";
import { VxError } from "../base/error.ts";
import { type Commander, sessionIds } from "../commander/commanders.ts";
import type { Origin } from "../project/environments.ts";
import type { Method } from "../protocol/method.ts";
import { type Methods, methods } from "../protocol/methods.ts";
import type { Caller } from "../protocol/wire.ts";
import type { Call, Handlers, Invoke } from "./call.ts";
import type { Services } from "./services.ts";

export function findMethod(name: string): Method | undefined {
  return Object.hasOwn(methods, name) ? methods[name as keyof Methods] : undefined;
}

export function createRouter(services: Services, handlers: Handlers<Methods>): Invoke {
  const { projects, commanders, environments, log } = services;
  return async ({ method: name, params, caller }, client) => {
    // After a crash, no answer may call a task `done` whose work is on the base.
    await services.landing.ready;
    const method = findMethod(name);
    if (!method) {
      throw new VxError("unknown_method", `The sentinel does not know "${name}".`, {
        hint: "Run `vx doctor` to look for an older vx on your PATH.",
      });
    }
    const parsed = method.params.safeParse(params);
    if (!parsed.success) {
      const faults = parsed.error.issues.map((issue) => `${issue.path.join(".")}: ${issue.message}`);
      throw new VxError("usage", `Bad input. ${faults.slice(0, 3).join("; ")}.`, { hint: "See the command's --help." });
    }
    const isSoldier = isFromSoldier(services, caller);
    if (isSoldier && !method.readOnly) {
      throw new VxError(
        "soldier_refused",
        "This is a commander's command. A soldier cannot run it, and nobody can from inside a camp.",
        {
          hint: "As a soldier, finish your task and say in your final message what you need. Otherwise run it in the project's checkout.",
        },
      );
    }

    const knownProject = projects.find(caller.cwd);
    let identity: Promise<{ commander: Commander | null; origin: Origin }> | undefined;
    const identify = (): NonNullable<typeof identity> => {
      identity ??= commanders
        .identify(caller, knownProject ?? projects.find(caller.cwd))
        .then((commander) => ({ commander, origin: environments.remember(caller.env, commander?.id ?? null) }));
      return identity;
    };
    const call: Call<unknown> = {
      ...client,
      caller,
      knownProject,
      isSoldier,
      project: () => knownProject ?? projects.at(caller.cwd),
      dispatcher: async () => ({ project: call.project(), ...(await identify()) }),
    };
    // Every command of a caller's own refreshes what is known of it, while its process is still there to look at.
    const isOwn = !isSoldier && !method.passive && knownProject;
    if (isOwn) await identify().catch((error) => log.problem("Could not identify a caller", error));
    if (isOwn) setImmediate(() => services.tasks.reconsider());
    const handler = handlers[name as keyof Methods] as (params: unknown, call: Call<unknown>) => unknown;
    return handler(parsed.data, call);
  };
}

/** A harness can lose a session's variables, so the session's id and the directory count too. */
function isFromSoldier({ projects, tasks }: Services, { cwd, env }: Caller): boolean {
  const task = env[TASK_VARIABLE];
  if (projects.isInCamp(cwd) || (task && tasks.find(task))) return true;
  const sessions = sessionIds(env);
  return (
    sessions.length > 0 &&
    tasks.open().some(({ soldiers }) => soldiers.some(({ session }) => session && sessions.includes(session)))
  );
}
