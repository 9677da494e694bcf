import { isVxError, type Problem, toProblem } from "../base/error.ts";
import { renderTemplate } from "../base/template.ts";
import { oneLine } from "../base/text.ts";
import type { Stack } from "../config/configs.ts";
import type { Policy } from "../harness/policy.ts";
import { deniesAll } from "../harness/rules.ts";
import type { Assignment, Kind, RequestedAssignment } from "./assignment.ts";
import { renderPonytail } from "./instructions.ts";
import { formatModel } from "./models.ts";
import { buildPolicy, roleLimits } from "./permissions.ts";
import { COMMANDER_ROLE, DEFAULT_ROLE, findProfile, findRole, namesOf } from "./roles.ts";

/** The model that a dispatch would get now, or why it would be refused. */
export interface ModelPreview {
  name: string;
  harness: string | null;
  /** `harness:name[#variant]` */
  model: string | null;
  why: string | null;
  chain: string[];
  problem: Problem | null;
}

export interface RoleEntry extends ModelPreview {
  kind: Kind;
  mode: string;
  custom: boolean;
  description: string;
  use: string | null;
  avoid: string | null;
  /** What it may do, in a few words. */
  may: string;
  temperature: number | null;
  skills: string[];
}

export interface ProfileEntry extends ModelPreview {
  when: string;
  custom: boolean;
  skills: string[];
}

export interface RosterOverview {
  roles: RoleEntry[];
  profiles: ProfileEntry[];
}

/** Lists every role that can be dispatched and every profile, each with the model that it would get now. */
export async function describeRoster(
  stack: Stack,
  preview: (requested: RequestedAssignment) => Promise<Assignment>,
): Promise<RosterOverview> {
  const previewModel = async (name: string, requested: RequestedAssignment): Promise<ModelPreview> => {
    try {
      const { choice, chain } = await preview(requested);
      const model = formatModel(choice);
      return { name, harness: choice.harness, model, why: choice.why, chain: chain.map(formatModel), problem: null };
    } catch (error) {
      if (!isVxError(error)) throw error;
      return { name, harness: null, model: null, why: null, chain: [], problem: toProblem(error) };
    }
  };
  const roleEntry = async (name: string): Promise<RoleEntry> => {
    const role = findRole(name, stack);
    const { kind, mode, custom, description, use = null, avoid = null, temperature = null, skills } = role;
    const may = describePolicy(buildPolicy(stack.layers, roleLimits(role, kind), role.search));
    const modelPreview = await previewModel(name, { role: name });
    return { ...modelPreview, kind, mode, custom, description, use, avoid, may, temperature, skills };
  };
  const profileEntry = async (name: string): Promise<ProfileEntry> => {
    const { when, custom, skills } = findProfile(name, stack);
    return { ...(await previewModel(name, { profile: name })), when, custom, skills };
  };
  const names = namesOf("roles", stack).filter((name) => name !== COMMANDER_ROLE);
  const [roles, profiles] = await Promise.all([
    Promise.all(names.map(roleEntry)),
    Promise.all(namesOf("profiles", stack).map(profileEntry)),
  ]);
  const rank = (role: RoleEntry): number =>
    role.name === DEFAULT_ROLE ? -1 : Number(role.custom) * 2 + Number(role.kind === "scout");
  return { roles: roles.sort((a, b) => rank(a) - rank(b)), profiles };
}

export interface GuideFacts extends RosterOverview {
  skills: { name: string; description: string }[];
  /** The harnesses in use that cannot set a temperature. */
  withoutTemperature: string[];
}

/** The commander's guide. A role that cannot be dispatched here is kept out of its table. */
export function renderGuide({ roles, profiles, skills, withoutTemperature }: GuideFacts, stack: Stack): string {
  const cell = (text: string | null): string => oneLine(text ?? "", 200).replaceAll("|", "\\|");
  const problems = roles.flatMap(({ problem }) => problem ?? []);
  // If no role can run, the cause is not the roles, so the table still lists them all.
  const isStalled = problems.length === roles.length;
  return renderTemplate("roster/guide", {
    intro: findRole(COMMANDER_ROLE, stack).prompt,
    roles: roles
      .filter((role) => isStalled || !role.problem)
      .map((role) => ({ ...role, description: cell(role.description), use: cell(role.use), avoid: cell(role.avoid) })),
    stalled: isStalled && problems[0],
    missing: isStalled ? [] : roles.filter((role) => role.problem),
    profiles: profiles
      .filter((profile) => isStalled || !profile.problem)
      .map((profile) => ({ ...profile, when: cell(profile.when), skills: profile.skills.join(", ") })),
    hasSkills: skills.length > 0,
    skills,
    withoutTemperature: withoutTemperature.join(", "),
    ponytail: renderPonytail(stack.config.ponytail),
  });
}

function describePolicy({ edit, shell, web }: Policy): string {
  const hasSomePaths = edit[0]?.decision === "deny";
  return [
    "read",
    ...(deniesAll(edit) ? [] : [hasSomePaths ? "edit some paths" : "edit"]),
    ...(deniesAll(shell) ? [] : ["shell"]),
    ...(web === "deny" ? [] : ["web"]),
  ].join(", ");
}
