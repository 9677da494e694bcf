import { errorMessage } from "../../base/error.ts";
import type { Commander } from "../../commander/commanders.ts";
import { breakDown } from "../../cost/breakdown.ts";
import { localDay } from "../../cost/ledger.ts";
import { findCheckout } from "../../git/repository.ts";
import { installedHarnesses } from "../../harness/registry.ts";
import type { ProjectContext } from "../../project/context.ts";
import type { ModelsView, rosterMethods } from "../../protocol/roster.ts";
import { describeRoster, renderGuide } from "../../roster/guide.ts";
import { describeLimit } from "../../roster/limits.ts";
import { formatModel, mustBeNamed } from "../../roster/models.ts";
import { describeSkill, listSkills } from "../../roster/skills.ts";
import type { Call, Handlers } from "../call.ts";
import type { Services } from "../services.ts";
import { configHandlers } from "./config.ts";

export function rosterHandlers(services: Services): Handlers<typeof rosterMethods> {
  const { configs, host, ledger, roster, tasks } = services;
  return {
    ...configHandlers(services),

    async roles(_params, call) {
      const context = contextOf(call);
      const stack = configs.stack(context.project, context.env);
      const overview = await describeRoster(stack, roster.previewer(context, await commanderOf(call), false));
      const withoutTemperature: string[] = [];
      for (const harness of new Set(overview.roles.flatMap((role) => role.harness ?? []))) {
        const { temperature } = await host.describeHarness({ harness: { name: harness, acp: stack.config.acp } });
        if (!temperature) withoutTemperature.push(harness);
      }
      const found = listSkills(context.project.root, context.env);
      const skills = found.map((skill) => ({ name: skill.name, description: describeSkill(skill) }));
      const facts = { ...overview, skills, withoutTemperature };
      return { ...facts, ponytail: stack.config.ponytail, guide: renderGuide(facts, stack) };
    },

    async models({ all, harness }, call) {
      const context = contextOf(call);
      const preview = roster.previewer(context, await commanderOf(call), true);
      const overview = await describeRoster(configs.stack(context.project, context.env), (requested) =>
        preview({ ...requested, harness }),
      );
      const limits = roster.limits().map((limit) => ({
        model: formatModel({ ...limit, effort: null }),
        provider: limit.provider,
        cause: limit.cause,
        until: new Date(limit.until).toISOString(),
        text: describeLimit(limit),
      }));
      return { ...overview, limits, ...(all && { offers: await listOffers(services, context, harness) }) };
    },

    forgetLimits() {
      roster.forgetLimits();
      return null;
    },

    cost({ days, all }, call) {
      const context = contextOf(call);
      const first = new Date();
      first.setDate(first.getDate() - days + 1);
      const since = localDay(first);
      const isEverywhere = all || findCheckout(call.caller.cwd) === undefined;
      const entries = ledger
        .entriesSince(since)
        .filter(({ projectId }) => isEverywhere || projectId === context.project.id);
      const breakdown = breakDown(entries);
      return {
        since,
        scope: isEverywhere ? "all" : "project",
        ...breakdown,
        // A title costs a file to read, so only the dearest tasks get theirs.
        tasks: breakdown.tasks.map((spending, index) => ({
          id: spending.name,
          title: (index < TITLED_TASKS && tasks.find(spending.name)?.title) || "",
          ...spending,
        })),
        budgets: ledger.dayCaps(context),
      };
    },
  };
}

const TITLED_TASKS = 100;

/** These commands only look, so a folder that vx does not know is not registered: it just has no `.vx/` of its own. */
function contextOf({ knownProject, caller: { cwd, env } }: Call): ProjectContext {
  if (knownProject) return { project: knownProject, env };
  return { project: { id: "", root: cwd, gitDir: "", commonDir: "", ...findCheckout(cwd), trusted: false }, env };
}

async function commanderOf(call: Call): Promise<Commander | null> {
  return call.knownProject && !call.isSoldier ? (await call.dispatcher()).commander : null;
}

function listOffers(
  { configs, roster }: Services,
  context: ProjectContext,
  only?: string,
): Promise<ModelsView["offers"]> {
  const { acp } = configs.get(context.project, context.env);
  const names = only ? [only] : [...installedHarnesses(context.env), ...Object.keys(acp)];
  return Promise.all(
    names.map(async (harness) => {
      try {
        const models = (await roster.catalogue(harness, context)).offers.map((offer) => ({
          name: offer.name,
          variants: offer.variants,
          note: mustBeNamed(offer) ? "used only if you name it" : offer.isDefault ? "default" : "",
        }));
        return { harness, problem: null, models };
      } catch (error) {
        return { harness, problem: errorMessage(error), models: [] };
      }
    }),
  );
}
