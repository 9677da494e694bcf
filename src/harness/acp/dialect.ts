import { z } from "zod";
import type { Dialect } from "../detached/dialect.ts";
import { providerFailure } from "../detached/failure.ts";
import { addUsage, type Outcome } from "../events.ts";
import { type Order, reportSchema } from "./wire.ts";

const notesSchema = z.object({
  /** An agent that cannot resume a session gets all the messages again in a new one. */
  resumes: z.boolean().default(false),
});

/** The protocol's client lives in the bridge, so that a turn goes on while there is no sentinel. */
export const dialect: Dialect<z.infer<typeof notesSchema>> = {
  notes: notesSchema,

  greet(talk) {
    const { model, effort, instructions } = talk.spec;
    const session = talk.memory.resumable ? talk.memory.session : null;
    talk.send({ type: "open", session, model, effort, instructions } satisfies Order);
    talk.ready();
  },

  prompt(talk, message) {
    talk.send({ type: "prompt", ...message } satisfies Order);
  },

  hear(talk, line) {
    const report = reportSchema.safeParse(line).data;
    switch (report?.type) {
      case "opened":
        talk.notes.resumes = report.resumes;
        talk.identify(report.session, report.model);
        break;
      case "refused": {
        const failure = providerFailure(report.message, report.status);
        // Agents have no one way to say that a session is gone.
        if (talk.memory.resumable && failure.cause === "other") talk.lost();
        else talk.refuse(failure);
        break;
      }
      case "started":
        talk.heard(report.id);
        talk.begin();
        break;
      case "text":
        talk.log("text", report.text);
        break;
      case "tool":
        talk.toolStarted(report.id, report.description);
        break;
      case "tool_ended":
        talk.toolEnded(report.id);
        break;
      case "used":
        talk.usage(addUsage(talk.memory.usage, report.usage));
        break;
      case "retry":
        talk.retrying(providerFailure(report.message), report.attempt, Math.max(0, report.at - Date.now()));
        break;
      case "stopped":
        talk.finish(outcomeOf(report.reason, report.text));
        break;
      case "failed":
        talk.finish({ kind: "failed", failure: providerFailure(report.message, report.status) });
    }
    if (talk.notes.resumes && ["text", "tool", "stopped"].includes(report?.type ?? "")) talk.saved();
  },

  reply() {
    throw new Error("The bridge asks only through the guard.");
  },

  interrupt(talk) {
    talk.send({ type: "cancel" } satisfies Order);
  },
};

function outcomeOf(reason: string, text: string): Outcome {
  if (reason === "end_turn") return { kind: "finished", text };
  if (reason === "cancelled") return { kind: "interrupted" };
  if (reason === "max_tokens" || reason === "max_turn_requests") return { kind: "truncated", text, continuations: 0 };
  return { kind: "failed", failure: { cause: "other", message: `The agent stopped with "${reason}". ${text}`.trim() } };
}
