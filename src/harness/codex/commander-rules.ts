/** The rule that lets a Codex commander reach the sentinel: where it is in the package, and where it goes in a project. */
export const CODEX_RULES = { template: "templates/codex/vx.rules", path: ".codex/rules/vx.rules" };
