import { VxError } from "../../base/error.ts";
import type { Answer, Ask } from "../events.ts";
import type { Method } from "./connection.ts";
import type { Field, Form, Permission } from "./wire.ts";

type Value = string | number | boolean | string[];

/**
 * A permission request or a form that blocks a session. A form is answered one question at a time, and then sent whole.
 */
export type PendingRequest = { permission: Permission } | { form: Form; answers: Record<string, Value> };

export interface Reply {
  method: Method;
  path: string;
  body?: object;
}

const ACTIONS: Record<string, string> = {
  shell: "Run",
  edit: "Edit",
  read: "Read",
  webfetch: "Fetch",
  websearch: "Search the web for",
  subagent: "Start the subagent",
};

export function sourceOf(request: PendingRequest): Permission | Form {
  return "form" in request ? request.form : request.permission;
}

export function toAsk(request: PendingRequest): Ask {
  if ("permission" in request) {
    const { id, action, resources } = request.permission;
    return {
      id,
      kind: "permission",
      text: `${ACTIONS[action] ?? `Use ${action} on`}: ${resources.join("; ")}`,
      options: [],
    };
  }
  const fields = questionsOf(request.form);
  const index = Object.keys(request.answers).length;
  const field = fields[index];
  const text = [
    fields.length > 1 && `(${index + 1} of ${fields.length})`,
    field?.description ?? field?.title ?? request.form.title,
    field?.type === "multiselect" && "(Several may be chosen, with commas between.)",
  ];
  const options = field?.type === "boolean" ? ["yes", "no"] : (field?.options.map(({ label }) => label) ?? []);
  return { id: `${request.form.id}-${index}`, kind: "question", text: text.filter(Boolean).join(" "), options };
}

/** The request that gives this answer, or the same form at its next question. */
export function applyAnswer(request: PendingRequest, answer: Answer): Reply | PendingRequest {
  const { id, sessionID } = sourceOf(request);
  if ("permission" in request) {
    // `always` would also silence the ask in the person's own sessions, and a refusal with no message ends the turn.
    const message = answer.kind === "text" ? answer.text : answer.kind === "deny" && answer.reason;
    const body =
      answer.kind === "allow" ? { decision: "once" } : { decision: "reject", message: message || "Refused." };
    return { method: "POST", path: `/session/${sessionID}/permission/${id}/reply`, body };
  }
  const path = `/session/${sessionID}/form/${id}`;
  const fields = questionsOf(request.form);
  const field = fields[Object.keys(request.answers).length];
  if (answer.kind === "deny" || !field) {
    const given = fields.flatMap(({ key, description }) =>
      key in request.answers ? `${description ?? key} ${request.answers[key]}` : [],
    );
    const reason = (answer.kind === "deny" && answer.reason) || "Dismissed.";
    const message = given.length > 0 ? `${reason}\nAnswered before that:\n${given.join("\n")}` : reason;
    return { method: "DELETE", path: `${path}?${new URLSearchParams({ message: message.slice(0, 2000) })}` };
  }
  const answers = { ...request.answers, [field.key]: toValue(field, answer.kind === "text" ? answer.text : "yes") };
  if (field !== fields.at(-1)) return { form: request.form, answers };
  return { method: "POST", path: `${path}/reply`, body: { answer: answers } };
}

function questionsOf(form: Form): Field[] {
  return form.fields.filter((field) => !field.hidden && field.type !== "external");
}

function toValue(field: Field, text: string): Value {
  const option = (words: string): string | undefined =>
    field.options.find(({ label }) => label.toLowerCase() === words.trim().toLowerCase())?.value;
  if (field.type === "boolean") return /^(y|yes|true)$/i.test(text.trim());
  if (field.type === "multiselect") {
    const chosen = text.split(",").map(option);
    return chosen.every((value) => value !== undefined) ? chosen : [option(text) ?? text];
  }
  if (field.type !== "number" && field.type !== "integer") return option(text) ?? text;
  if (text.trim() && Number.isFinite(Number(text))) return Number(text);
  throw new VxError("bad_answer", "This question takes a number.", { hint: "Answer again, with a number." });
}
