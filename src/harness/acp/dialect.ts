import { z } from "zod";
import type { Dialect } from "../detached/dialect.ts";
import { providerFailure } from "../detached/failure.ts";
import { addUsage, type Outcome } from "../events.ts";
import { type BridgeCommand, bridgeEventSchema } from "./wire.ts";

const notesSchema = z.object({
  /** An agent that cannot resume a session gets all the messages again in a new one. */
  resumes: z.boolean().default(false),
});

/** The protocol's client lives in the bridge, so that a turn goes on while there is no sentinel. */
export const dialect: Dialect<z.infer<typeof notesSchema>> = {
  notes: notesSchema,

  initialize(conversation) {
    const { model, effort, instructions } = conversation.spec;
    const session = conversation.record.resumable ? conversation.record.session : null;
    conversation.send({ type: "open", session, model, effort, instructions } satisfies BridgeCommand);
    conversation.ready();
  },

  prompt(conversation, message) {
    conversation.send({ type: "prompt", ...message } satisfies BridgeCommand);
  },

  handleLine(conversation, line) {
    const report = bridgeEventSchema.safeParse(line).data;
    switch (report?.type) {
      case "opened":
        conversation.notes.resumes = report.resumes;
        conversation.identify(report.session, report.model);
        break;
      case "refused": {
        const failure = providerFailure(report.message, report.status);
        // Agents have no standard error for a missing session, so an unclassified refusal to resume counts as one.
        if (conversation.record.resumable && failure.cause === "other") conversation.sessionLost();
        else conversation.refuse(failure);
        break;
      }
      case "started":
        conversation.markHeard(report.id);
        conversation.beginTurn();
        break;
      case "text":
        conversation.log("text", report.text);
        break;
      case "tool":
        conversation.toolStarted(report.id, report.description);
        break;
      case "tool_ended":
        conversation.toolEnded(report.id);
        break;
      case "used":
        conversation.usage(addUsage(conversation.record.usage, report.usage));
        break;
      case "retry":
        conversation.retrying(providerFailure(report.message), report.attempt, Math.max(0, report.at - Date.now()));
        break;
      case "stopped":
        conversation.finishTurn(outcomeOf(report.reason, report.text));
        break;
      case "failed":
        conversation.finishTurn({ kind: "failed", failure: providerFailure(report.message, report.status) });
    }
    if (conversation.notes.resumes && ["text", "tool", "stopped"].includes(report?.type ?? ""))
      conversation.markSaved();
  },

  reply() {
    throw new Error("The bridge asks only through the guard.");
  },

  interrupt(conversation) {
    conversation.send({ type: "cancel" } satisfies BridgeCommand);
  },
};

function outcomeOf(reason: string, text: string): Outcome {
  if (reason === "end_turn") return { kind: "finished", text };
  if (reason === "cancelled") return { kind: "interrupted" };
  if (reason === "max_tokens" || reason === "max_turn_requests") return { kind: "truncated", text, continuations: 0 };
  return { kind: "failed", failure: { cause: "other", message: `The agent stopped with "${reason}". ${text}`.trim() } };
}
