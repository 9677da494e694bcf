import { z } from "zod";
import type { Conversation } from "../detached/conversation.ts";
import { addUsage, NO_USAGE, totalTokens, type Usage, usageSchema } from "../events.ts";
import { usageSince } from "../usage.ts";
import type { Line, ModelUsage } from "./wire.ts";

/**
 * On a subscription, each usage request also asks Anthropic about the plan's limits, so requests are this far apart.
 */
const SUBSCRIPTION_PAUSE = 60_000;

/**
 * Claude Code counts for the whole session, but a resumed process starts from the old totals only if the last one
 * exited cleanly. So vx asks where each process starts, and adds what it has counted since.
 */
export const meterSchema = z.object({
  earlier: usageSchema.default(NO_USAGE),
  /** Null until the process has reported it. */
  start: usageSchema.nullable().default(NO_USAGE),
  latest: usageSchema.nullable().default(null),
  nextLook: z.number().default(0),
});

type Metered = Conversation<{ meter: z.infer<typeof meterSchema> }>;

export function startMeter(conversation: Metered): void {
  const { meter } = conversation.notes;
  meter.earlier = conversation.record.usage;
  if (!conversation.record.resumable) return;
  meter.start = null;
  requestUsage(conversation, "start");
}

/**
 * Requests the usage mid-turn. The result reports it only at the end, which may be hours after a budget has run out.
 */
export function pollUsage(conversation: Metered): void {
  const { meter } = conversation.notes;
  if (Date.now() < meter.nextLook) return;
  meter.nextLook = Date.now() + SUBSCRIPTION_PAUSE;
  requestUsage(conversation, "usage");
}

export function handleUsage(
  conversation: Metered,
  { request_id, response }: Line<"control_response">["response"],
): void {
  const { meter } = conversation.notes;
  if (request_id === "start") meter.start = sum(response?.session.model_usage ?? {});
  if (!response) return;
  meter.nextLook = response.rate_limits_available ? Date.now() + SUBSCRIPTION_PAUSE : 0;
  count(conversation, response.session.model_usage);
}

export function count(conversation: Metered, models: ModelUsage): void {
  const { meter } = conversation.notes;
  const total = sum(models);
  if (!meter.latest || totalTokens(total) >= totalTokens(meter.latest)) meter.latest = total;
  if (meter.start) conversation.usage(addUsage(meter.earlier, usageSince(meter.start, meter.latest)));
}

function requestUsage(conversation: Metered, request_id: string): void {
  conversation.send({ type: "control_request", request_id, request: { subtype: "get_usage", skip_behaviors: true } });
}

function sum(models: ModelUsage): Usage {
  return Object.values(models)
    .map((model) => ({
      input: model.inputTokens,
      output: model.outputTokens,
      cacheRead: model.cacheReadInputTokens,
      cacheWrite: model.cacheCreationInputTokens,
      // For a model that it does not know, Claude Code makes a price up.
      cost: model.costBasis === "unknown" ? null : model.costUSD,
    }))
    .reduce(addUsage, NO_USAGE);
}
