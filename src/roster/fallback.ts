import type { Config } from "../config/schema.ts";
import type { ModelCatalogue } from "../harness/soldier.ts";
import type { Assignment, ModelChoice } from "./assignment.ts";
import { describeLimit, earliestReset, firstUsable, isOn, type Limit, limitFor } from "./limits.ts";
import { type Candidate, expand, nearestEffort } from "./models.ts";
import { expandChain, type ModelSources } from "./resolve.ts";

export type Fallback =
  /** The harness's own retry comes soon enough, or nothing better exists. Only for a failure with `retry`. */
  | { action: "stay" }
  | { action: "switch"; choice: ModelChoice }
  /** Every model in the chain is limited; `choice` is the first to become usable again. */
  | { action: "wait"; until: number; choice: ModelChoice }
  /** `reason` says why no other model takes over; empty where there is nothing to add to the failure. */
  | { action: "fail"; reason: string };

export interface ProviderFailure {
  assignment: Pick<Assignment, "choice" | "chain">;
  /** The limit that the failure put on the task's model. `ModelSources.limits` includes it. */
  limit: Limit;
  isRetrying: boolean;
  now: number;
}

/**
 * Picks what to do when a task's model fails: try later entries of its chain, then earlier ones that have recovered.
 */
export async function planFallback(
  { assignment, limit, isRetrying, now }: ProviderFailure,
  sources: Pick<ModelSources, "catalogue" | "limits">,
  { waitAtMost }: Config["fallback"],
): Promise<Fallback> {
  const { limits } = sources;
  const following = (found: Candidate[]): Candidate[] => found.slice(found.findIndex((c) => isOn(limit, c)) + 1);
  const { candidates, faults } = await expandChain(
    assignment.chain,
    sources,
    (found) => found.some((c) => isOn(limit, c)) && following(found).some((c) => !limitFor(c, limits)),
  );
  const toChoice = async ({ provider: _, ...choice }: Candidate): Promise<ModelChoice> =>
    nearestEffort(
      { ...choice, why: `${choice.why}; ${describeLimit(limit)}` },
      await sources.catalogue(choice.harness),
    );

  const next = firstUsable([...following(candidates), ...candidates], limits);
  if (next) return { action: "switch", choice: await toChoice(next) };
  const reset = earliestReset(candidates, limits);
  if (reset && reset.limit.until - now <= waitAtMost) {
    return { action: "wait", until: reset.limit.until, choice: await toChoice(reset.choice) };
  }
  if (isRetrying && !limit.stated) return { action: "stay" };
  const reasons = [
    ...limits.filter((each) => candidates.some((candidate) => isOn(each, candidate))).map(describeLimit),
    ...faults.map(({ error }) => error.message.replace(/\.$/, "")),
  ];
  if (reasons.length <= 1 && !reset) return { action: "fail", reason: "" };
  const verdict = reset ? "The earliest reset is further off than fallback.waitAtMost." : "No reset time is known.";
  return { action: "fail", reason: `Its chain is spent: ${reasons.join("; ")}. ${verdict}` };
}

/** The task's model with its provider, even if the harness has stopped listing it. */
export function asCandidate(choice: ModelChoice, catalogue: ModelCatalogue | undefined): Candidate {
  return (catalogue && expand(choice, catalogue)[0]) ?? { ...choice, provider: choice.harness };
}
