import { renderTemplate } from "../base/template.ts";
import type { Stack } from "../config/configs.ts";
import type { Config } from "../config/schema.ts";
import { deniesAll } from "../harness/rules.ts";
import type { Assignment } from "./assignment.ts";
import { wordingFor } from "./families.ts";
import { findProfile, findRole, namesOf } from "./roles.ts";
import type { Skill } from "./skills.ts";
import { readSkill } from "./skills.ts";

/** `shownPath` is where the soldier's host has a skill's folder. */
export type ShownAssignment = Omit<Assignment, "skills"> & { skills: (Skill & { shownPath?: string })[] };

/** A custom role or profile may have been removed since the dispatch; the task then goes on without its text. */
export function renderInstructions(assignment: ShownAssignment, stack: Stack): string {
  const { policy, choice, profile } = assignment;
  const role = namesOf("roles", stack).includes(assignment.role) ? findRole(assignment.role, stack) : undefined;
  const family = wordingFor(choice.model);
  const editable = policy.edit.filter(({ decision }) => decision !== "deny").map(({ pattern }) => pattern);
  return renderTemplate("roster/instructions", {
    role: assignment.role,
    prompt: role?.prompt,
    wording: family && role?.wording?.[family],
    profile,
    profilePrompt: profile && namesOf("profiles", stack).includes(profile) && findProfile(profile, stack).prompt,
    readOnly: deniesAll(policy.edit) && deniesAll(policy.shell),
    editable: !editable.includes("*") && editable.join(", "),
    ponytail: renderPonytail(stack.config.ponytail),
    skills: assignment.skills.flatMap((skill) => {
      const text = readSkill(skill);
      return text ? [{ ...skill, ...text, path: skill.shownPath ?? skill.path }] : [];
    }),
  });
}

export function renderPonytail(level: Config["ponytail"]): string {
  return level === "off" ? "" : renderTemplate("roster/ponytail", { level, [level]: true });
}
