import type { Environment } from "../environment.ts";
import type { Failure } from "../harness/events.ts";
import type { Rules } from "../harness/policy.ts";
import type { Log } from "../log.ts";
import type { Project } from "../project/projects.ts";
import type { Commander } from "../wake/commanders.ts";
import type { Assignment, ModelChoice, Wishes } from "./assignment.ts";

export interface Setting {
  project: Project;
  env: Environment;
}

export type Fallback =
  /** The harness's own retry comes soon enough, or nothing better exists. Only for a failure with `retry`. */
  | { action: "stay" }
  | { action: "switch"; choice: ModelChoice }
  /** The chain is spent; `choice` is the first to be usable again. */
  | { action: "wait"; until: number; choice: ModelChoice }
  /** `reason` says why no other model takes over; empty where there is nothing to add to the failure. */
  | { action: "fail"; reason: string };

export class Roster {
  constructor(_deps: { home: string; log: Log }) {}

  /** Picks role, limits and model, and checks that the harness is ready and can enforce them. Creates nothing. */
  async assign(wishes: Wishes, _setting: Setting, _commander: Commander | null): Promise<Assignment> {
    // SEAM
    const kind = wishes.kind ?? "mission";
    const all = (decision: "allow" | "deny"): Rules => [{ pattern: "*", decision }];
    const choice = { harness: wishes.harness ?? "opencode", model: wishes.model ?? null, effort: null, why: "default" };
    const shell: Rules = kind === "scout" ? all("deny") : [...all("allow"), { pattern: "git push*", decision: "deny" }];
    return {
      role: wishes.role ?? "engineer",
      profile: null,
      kind,
      throwaway: false,
      temperature: null,
      skills: [],
      choice,
      chain: [choice],
      policy: {
        read: all("allow"),
        edit: all(kind === "scout" ? "deny" : "allow"),
        shell,
        web: "allow",
        delegate: "deny",
        search: true,
      },
    };
  }

  /** The role's prompt for the chosen model, with the ponytail ruleset and the loaded skills. */
  instructions(_assignment: Assignment, _setting: Setting): string {
    return ""; // SEAM
  }

  /** What to do about a provider's failure. `retry` is set while the harness is still retrying by itself. */
  async fallBack(
    _assignment: Assignment,
    _failure: Failure,
    _setting: Setting,
    retry?: { attempt: number; at: number },
  ): Promise<Fallback> {
    return retry ? { action: "stay" } : { action: "fail", reason: "" }; // SEAM
  }

  /** The shell rules that the configuration gives a mission. */
  shellRules(_setting: Setting): Rules {
    return [{ pattern: "*", decision: "allow" }]; // SEAM
  }
}
