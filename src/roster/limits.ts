import { z } from "zod";
import { type Failure, failureSchema } from "../harness/events.ts";
import type { Candidate } from "./models.ts";

/** A model that refused work, and until when to skip it. */
export const limitSchema = z.object({
  harness: z.string(),
  provider: z.string(),
  model: z.string().nullable(),
  cause: failureSchema.shape.cause,
  until: z.number(),
  /** True if the provider gave the reset time. Only such a reset is worth waiting for. */
  stated: z.boolean(),
});
export type Limit = z.infer<typeof limitSchema>;

/**
 * How long to skip a model with no stated reset. It outlasts any harness's retries, so that two failing models cannot
 * pass a task back and forth.
 */
const DEFAULT_COOLDOWN = 600_000;

/** A harness's own back-off never grows this long, so a longer wait must have been requested by the provider. */
const LONGEST_BACK_OFF = 120_000;

/** After this many attempts, even short retries are no longer worth waiting for. */
const MAX_RETRY_ATTEMPTS = 5;

const CAUSES: Partial<Record<Failure["cause"], string>> = {
  auth: "refused the login",
  quota: "is out of quota",
  rate_limit: "is rate limited",
  outage: "is failing",
  model: "is not available",
};

export interface Retry {
  attempt: number;
  at: number;
}

/** Whether another model might not fail in the same way. */
export function isProviderFailure(failure: Failure): boolean {
  return failure.cause in CAUSES;
}

/** Whether waiting for the harness's own retry is quicker than switching models. */
export function isWorthRetrying(failure: Failure, retry: Retry, switchAfter: number, now: number): boolean {
  const isTemporary = failure.cause === "rate_limit" || failure.cause === "outage";
  return (
    isTemporary && retry.attempt < MAX_RETRY_ATTEMPTS && Math.max(failure.resetAt ?? 0, retry.at) - now <= switchAfter
  );
}

export function toLimit(
  { harness, provider, model }: Candidate,
  { cause, resetAt }: Failure,
  { retry, switchAfter, now }: { retry?: Retry; switchAfter: number; now: number },
): Limit {
  const reset = resetAt ?? (retry && retry.at - now > LONGEST_BACK_OFF ? retry.at : 0);
  const stated = cause !== "auth" && cause !== "model" && reset - now > switchAfter;
  return { harness, provider, model, cause, stated, until: stated ? reset : now + DEFAULT_COOLDOWN };
}

export function isOn(limit: Limit, candidate: Pick<Candidate, "harness" | "model">): boolean {
  return limit.harness === candidate.harness && limit.model === candidate.model;
}

/** The limit on this model, or else on another of its provider. */
export function limitFor(candidate: Candidate, limits: Limit[]): Limit | undefined {
  const { harness, provider } = candidate;
  return (
    limits.find((limit) => isOn(limit, candidate)) ??
    limits.find((limit) => limit.harness === harness && limit.provider === provider && limit.cause !== "model")
  );
}

/** A limited provider's other models come last rather than never: many limits are on one model alone. */
export function firstUsable(candidates: Candidate[], limits: Limit[]): Candidate | undefined {
  return (
    candidates.find((candidate) => !limitFor(candidate, limits)) ??
    candidates.find((candidate) => !limits.some((limit) => isOn(limit, candidate)))
  );
}

export function earliestReset(
  candidates: Candidate[],
  limits: Limit[],
): { choice: Candidate; limit: Limit } | undefined {
  return candidates
    .flatMap((choice) =>
      limits.filter((limit) => limit.stated && isOn(limit, choice)).map((limit) => ({ choice, limit })),
    )
    .sort((a, b) => a.limit.until - b.limit.until)[0];
}

export function describeLimit(limit: Limit): string {
  const until = limit.stated ? ` until ${new Date(limit.until).toLocaleString("sv").slice(0, 16)}` : "";
  return `${limit.harness}:${limit.model ?? "default"} ${CAUSES[limit.cause]}${until}`;
}
