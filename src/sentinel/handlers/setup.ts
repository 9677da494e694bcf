import type { setupMethods } from "../../protocol/setup.ts";
import { tasksToStrike, uninstall } from "../../scaffold/uninstall.ts";
import type { Handlers } from "../call.ts";
import type { Services } from "../services.ts";

export function setupHandlers(services: Services): Handlers<typeof setupMethods> {
  return {
    setUp({ trust }, call) {
      if (trust && !call.knownProject?.trusted) services.projects.setTrusted(call.project(), true);
      return null;
    },

    async uninstall({ dryRun }, { knownProject: project, caller: { env } }) {
      if (!project) return { strikes: [] };
      return { strikes: await (dryRun ? tasksToStrike : uninstall)(services, { project, env }) };
    },

    taskTitles: (_params, { knownProject }) =>
      knownProject ? services.tasks.open(knownProject.id).map(({ id, title }) => ({ id, title })) : [],
  };
}
