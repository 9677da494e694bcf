import { join } from "node:path";
import { z } from "zod";
import type { Environment } from "../base/environment.ts";
import { isVxError, VxError } from "../base/error.ts";
import type { Log } from "../base/log.ts";
import type { Commander, Commanders } from "../commander/commanders.ts";
import type { Configs, Stack } from "../config/configs.ts";
import type { Config } from "../config/schema.ts";
import type { Failure } from "../harness/events.ts";
import type { Policy } from "../harness/policy.ts";
import { BUILT_IN_HARNESSES, installedHarnesses } from "../harness/registry.ts";
import { deniesAll, type Rules } from "../harness/rules.ts";
import type { ModelCatalogue } from "../harness/soldier.ts";
import type { Host } from "../host/host.ts";
import type { ProjectContext } from "../project/context.ts";
import { Records } from "../store/records.ts";
import type { Assignment, Kind, RequestedAssignment } from "./assignment.ts";
import { asCandidate, type Fallback, planFallback } from "./fallback.ts";
import type { ShownAssignment } from "./instructions.ts";
import { renderInstructions } from "./instructions.ts";
import { isOn, isProviderFailure, isWorthRetrying, type Limit, limitSchema, type Retry, toLimit } from "./limits.ts";
import { withoutGatewayKeys } from "./models.ts";
import { buildPolicy, roleLimits } from "./permissions.ts";
import { type ModelSources, resolveModel } from "./resolve.ts";
import { COMMANDER_ROLE, DEFAULT_ROLE, findProfile, findRole, type Role } from "./roles.ts";
import { findSkills } from "./skills.ts";

export type { Fallback };

export interface RosterDeps {
  home: string;
  log: Log;
  configs: Configs;
  host: Pick<Host, "describeHarness" | "listModels">;
  commanders: Pick<Commanders, "model">;
}

/** Harnesses take instructions as one argument or one request, and refuse much more than this. */
const MAX_INSTRUCTION_BYTES = 120_000;

const LIMITS_ID = "limits";

export class Roster {
  readonly #deps: RosterDeps;
  readonly #records: Records<{ limits: Limit[] }>;
  #limits: Limit[] | undefined;

  constructor(deps: RosterDeps) {
    this.#deps = deps;
    this.#records = new Records(join(deps.home, "roster"), z.object({ limits: z.array(limitSchema) }), deps.log);
  }

  /** Picks role, limits and model, and checks that the harness is ready and can enforce them. Creates nothing. */
  async assign(
    requested: RequestedAssignment,
    context: ProjectContext,
    commander: Commander | null,
  ): Promise<Assignment> {
    try {
      return await this.previewer(context, commander, false)(requested);
    } catch (error) {
      // The person may have connected the provider since the harness was last asked.
      if (!["unknown_model", "no_model", "role_unavailable"].some((code) => isVxError(error, code))) throw error;
      return this.previewer(context, commander, true)(requested);
    }
  }

  /** Tells what `assign` would give, any number of times. Each harness is asked once, even one that fails. */
  previewer(
    context: ProjectContext,
    commander: Commander | null,
    fresh: boolean,
  ): (requested: RequestedAssignment) => Promise<Assignment> {
    const stack = this.#deps.configs.stack(context.project, context.env);
    if (stack.settings.organisation) void this.#deps.configs.refresh(context.project, context.env);
    const ask = this.#catalogueReader(context, stack.config, fresh);
    return (requested) => this.#assign(requested, context, commander, { stack, ask });
  }

  /** The role's prompt for the chosen model, with the ponytail ruleset and the loaded skills. */
  instructions(assignment: ShownAssignment, { project, env }: ProjectContext): string {
    return renderInstructions(assignment, this.#deps.configs.lastGoodStack(project, env));
  }

  /** What to do about a provider's failure. `retry` is set while the harness is still retrying by itself. */
  async fallBack(assignment: Assignment, failure: Failure, context: ProjectContext, retry?: Retry): Promise<Fallback> {
    if (!isProviderFailure(failure)) return retry ? { action: "stay" } : { action: "fail", reason: "" };
    const config = this.#deps.configs.lastGood(context.project, context.env);
    const { switchAfter } = config.fallback;
    const now = Date.now();
    if (retry && isWorthRetrying(failure, retry, switchAfter, now)) return { action: "stay" };
    const catalogue = this.#enforcing(
      assignment.policy,
      this.#catalogueReader(context, config, false),
      context,
      config,
    );
    const failed = asCandidate(assignment.choice, await catalogue(assignment.choice.harness).catch(() => undefined));
    const limit = toLimit(failed, failure, { retry, switchAfter, now });
    this.#remember([...this.limits().filter((known) => !isOn(known, failed)), limit]);
    const providerFailure = { assignment, limit, isRetrying: retry !== undefined, now };
    return planFallback(providerFailure, { catalogue, limits: this.limits() }, config.fallback);
  }

  /** All that one harness offers. */
  catalogue(harness: string, context: ProjectContext): Promise<ModelCatalogue> {
    return this.#catalogueReader(context, this.#deps.configs.get(context.project, context.env), false)(harness);
  }

  /** The shell rules that the configuration gives a mission. */
  shellRules({ project, env }: ProjectContext): Rules {
    return buildPolicy(this.#deps.configs.lastGoodStack(project, env).layers, [], true).shell;
  }

  /** The models that are being passed over. */
  limits(): Limit[] {
    this.#limits ??= this.#records.read(LIMITS_ID)?.limits ?? [];
    return this.#limits.filter((limit) => limit.until > Date.now());
  }

  forgetLimits(): void {
    this.#remember([]);
  }

  /** The harness that soldiers get where nothing names another. */
  usualHarness({ project, env }: ProjectContext, commander: Commander | null): string {
    const config = this.#deps.configs.get(project, env);
    if (config.harness) return config.harness;
    const installed: string[] = installedHarnesses(env);
    const preferred = [...(commander ? [commander.harness] : []), ...config.commanders, ...installed];
    const harness = preferred.find((name) => installed.includes(name)) ?? Object.keys(config.acp)[0];
    if (harness) return harness;
    throw new VxError("no_harness", `No harness is on PATH: vx looked for ${BUILT_IN_HARNESSES.join(", ")}.`, {
      hint: "Install one, such as OpenCode or Claude Code, then run `vx doctor`.",
    });
  }

  async #assign(
    asked: RequestedAssignment,
    context: ProjectContext,
    commander: Commander | null,
    { stack, ask }: { stack: Stack; ask: ModelSources["catalogue"] },
  ): Promise<Assignment> {
    const requested = { ...asked, harness: asked.harness?.toLowerCase() };
    const role = findRole(requested.role ?? DEFAULT_ROLE, stack);
    const profile = requested.profile === undefined ? undefined : findProfile(requested.profile, stack);
    const kind = kindOf(role, requested.kind);
    const policy = buildPolicy(stack.layers, roleLimits(role, kind, requested.editOnly), role.search);
    const named = [...role.skills, ...(profile?.skills ?? []), ...(requested.skills ?? [])];
    const skills = findSkills(named, context.project.root, context.env);
    const sources: ModelSources = {
      harnesses: [...BUILT_IN_HARNESSES, ...Object.keys(stack.config.acp)],
      usualHarness: () => requested.harness ?? this.usualHarness(context, commander),
      catalogue: this.#enforcing(policy, ask, context, stack.config),
      commanderModel: async (harness) =>
        commander?.harness === harness ? this.#deps.commanders.model(commander) : undefined,
      limits: this.limits(),
    };
    const assignment: Assignment = {
      role: role.name,
      profile: profile?.name ?? null,
      kind,
      policy,
      throwaway: kind === "scout" && !(deniesAll(policy.edit) && deniesAll(policy.shell)),
      temperature: profile?.temperature ?? role.temperature ?? null,
      skills,
      ...(await resolveModel({ requested, role, profile }, sources)),
    };
    if (Buffer.byteLength(renderInstructions(assignment, stack)) <= MAX_INSTRUCTION_BYTES) return assignment;
    throw new VxError("instructions_too_long", "The role's prompt and skills come to more than 120 KB.", {
      hint: "Load fewer skills, or move their detail into files beside SKILL.md.",
    });
  }

  #catalogueReader({ project, env }: ProjectContext, config: Config, fresh: boolean): ModelSources["catalogue"] {
    const site = { env, directory: project.root };
    const asked = new Map<string, Promise<ModelCatalogue>>();
    const ask = async (harness: string): Promise<ModelCatalogue> => {
      const request = { harness: { name: harness, acp: config.acp }, site, fresh };
      return withoutGatewayKeys(await this.#deps.host.listModels(request), env);
    };
    return (harness) => {
      const catalogue = asked.get(harness) ?? ask(harness);
      asked.set(harness, catalogue);
      return catalogue;
    };
  }

  /** A harness that cannot enforce the policy offers nothing, so no dispatch or switch loosens permissions. */
  #enforcing(
    policy: Policy,
    ask: ModelSources["catalogue"],
    { env }: ProjectContext,
    config: Config,
  ): ModelSources["catalogue"] {
    return async (harness) => {
      const request = { harness: { name: harness, acp: config.acp }, policy };
      const gap = (await this.#deps.host.describeHarness(request)).cannotEnforce;
      if (gap) throw await this.#cannotEnforce(harness, gap, policy, env);
      return ask(harness);
    };
  }

  async #cannotEnforce(harness: string, gap: string, policy: Policy, env: Environment): Promise<VxError> {
    const able: string[] = [];
    for (const name of new Set([...installedHarnesses(env), ...BUILT_IN_HARNESSES])) {
      const { cannotEnforce } = await this.#deps.host.describeHarness({ harness: { name, acp: {} }, policy });
      if (!cannotEnforce) able.push(name);
    }
    const message = `${harness} cannot hold this task to its permissions: ${gap.replace(/\.$/, "")}.`;
    return new VxError("cannot_enforce", message, {
      hint: able.length > 0 ? `Use a harness that can: --harness ${able.join(" or ")}.` : "Simplify the permissions.",
    });
  }

  #remember(limits: Limit[]): void {
    this.#limits = limits;
    try {
      this.#records.write(LIMITS_ID, { limits });
    } catch (error) {
      this.#deps.log.problem("The providers' reset times could not be saved", error);
    }
  }
}

function kindOf(role: Role, wished: Kind | undefined): Kind {
  if (role.name === COMMANDER_ROLE) {
    throw new VxError("role_unavailable", "The commander is your own session; no task is dispatched to it.", {
      hint: "Pick a soldier's role from `vx roles`.",
    });
  }
  if (role.kind === "mission" || wished !== "mission") return wished ?? role.kind;
  throw new VxError("conflicting_flags", `The role ${role.name} yields a report, so its task cannot be a mission.`, {
    hint: `Leave out --kind, or use --role ${DEFAULT_ROLE}.`,
  });
}
