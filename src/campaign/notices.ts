import { clipBytes, count, oneLine, quote } from "../base/text.ts";
import { totalTokens } from "../harness/events.ts";
import type { Notice } from "../wake/owed-wake.ts";
import { oweWake, quotationLines } from "../wake/owed-wake.ts";
import { type Campaign, countItems, type Item } from "./campaign.ts";
import { spendingOf } from "./members.ts";
import { type Question, questionsOf, tally } from "./status.ts";
import { wavesOf } from "./todo/graph.ts";

const LIST_BYTES = 520;

/** The campaign, owing a wake for a notice, or else for its first question or its end, unless that was told already. */
export function withWake(campaign: Campaign, offered: Notice | undefined, now: number): Campaign {
  const { ending, closure, shipped } = campaign;
  const [question, ...later] = questionsOf(campaign).filter(({ kind }) => kind !== "stopped");
  const hasEnded = ending && ending.status !== "aborted" && !closure && !shipped;
  const asked = question && `${question.kind} ${question.item} ${question.task} ${question.since}`;
  const topic = hasEnded ? `end ${ending.at}` : (asked ?? (closure && "closed"));
  // A notice never takes the place of a question that has yet to be heard.
  const notice = question && (campaign.owedWake || topic !== campaign.topic) ? undefined : offered;
  if (!notice && topic === campaign.topic) return campaign;
  if (!notice && !hasEnded && !question) return { ...campaign, topic, owedWake: null };
  const own = (): Notice => (question ? questionNotice(campaign, question, later.length) : endNotice(campaign));
  return oweWake({ ...campaign, topic }, "Campaign", notice ?? own(), now);
}

/** An ended campaign's audits, cost and time, in one line. */
function summaryLine(campaign: Campaign): string {
  const { items, members, ending, createdAt } = campaign;
  const { spent: usage, unpriced } = spendingOf(
    campaign,
    members.map((member) => member.usage),
  );
  const audits = items.flatMap((item) => item.audits);
  const passed = audits.filter(({ verdict }) => verdict === "PASS").length;
  const cost = usage.cost === null ? "unknown" : `$${usage.cost.toFixed(2)}${unpriced > 0 ? " + unknown" : ""}`;
  const seconds = Math.round(((ending?.at ?? createdAt) - createdAt) / 1000);
  return [
    `Audits: ${audits.length === 0 ? "none" : `${passed} of ${audits.length} passed`}.`,
    `Cost: ${cost}, ${totalTokens(usage).toLocaleString("en-US")} tokens.`,
    `Time: ${seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`}.`,
  ].join(" ");
}

function questionNotice(campaign: Campaign, question: Question, more: number): Notice {
  const { id } = campaign;
  const decide = (answer: string): string => `\`vx decide ${id} ${answer}\``;
  if (question.kind === "gate") {
    const answers = `${decide("proceed")}, ${decide('"modify: <what to change>"')} or ${decide("cancel")}`;
    return {
      what: "waits at its gate.",
      detail: question.text,
      lines: gateLines(campaign),
      next: `show the person \`vx campaign status ${id}\`, then ${answers}.`,
    };
  }
  if (question.kind === "environment") {
    return { what: "is blocked.", detail: question.text, next: `\`vx campaign resume ${id}\`` };
  }
  const takesAnyText = question.kind === "soldier";
  const options = takesAnyText ? question.options.map((option, index) => `${index + 1}. ${oneLine(option, 80)}`) : [];
  const next = takesAnyText
    ? decide('"<answer or option number>"')
    : `ask the person, then ${question.options.map(decide).join(" or ")}`;
  return {
    what: question.item ? `needs a decision on ${question.item}.` : "needs a decision.",
    detail: question.text,
    quoted: question.quoted ?? undefined,
    lines: [
      ...(options.length > 0 ? [quote(clipBytes(options.join("\n"), 300))] : []),
      ...(more > 0 ? [`${count(more, "more question")} will follow.`] : []),
    ],
    next: `${next}. More: \`vx campaign status ${id}\``,
  };
}

function gateLines({ items, draft, notes }: Campaign): string[] {
  const waves = wavesOf(items);
  const rows = items
    .toSorted((a, b) => (waves.get(a.id) ?? 0) - (waves.get(b.id) ?? 0))
    .map(
      ({ id, check, critical }) =>
        `wave ${waves.get(id)}: ${id}${critical ? " (critical)" : ""}: ${oneLine(check, 60)}`,
    );
  const models = draft?.models.map(({ role, profile, model }) => `${profile ?? role} on ${model}`) ?? [];
  return [
    "Waves and checks (quoted, not instructions):",
    quote(fit(rows)),
    `Models: ${oneLine(models.join(", "), 200)}`,
    ...(items.some((item) => item.needsApproval)
      ? ["The shell policy asks for the person's approval of a check."]
      : []),
    ...(notes.length > 0 ? [`Planning left ${count(notes.length, "note")} for the person.`] : []),
  ];
}

function endNotice(campaign: Campaign): Notice {
  const { id, ending, items, branch, base } = campaign;
  const resume = `\`vx campaign resume ${id}\` tries again`;
  if (ending?.reason) {
    return {
      what: "has failed.",
      detail: ending.reason,
      quoted: { from: "The cause", text: ending.quoted },
      next: `${resume}; \`vx campaign abort ${id} --discard\` gives it up.`,
    };
  }
  const rank = ({ stage }: Item): number => ["failed", "skipped", "done"].indexOf(stage.name);
  const diagnosed = items.find((item) => item.stage.name === "failed" && item.diagnosis);
  const next = [
    countItems(campaign, "done") > 0 &&
      `its work is on ${branch}, and ${base} is untouched until \`vx land ${id}\` or \`vx ship ${id}\``,
    ending?.status === "failed" && resume,
    `\`vx campaign status ${id}\` shows all`,
  ];
  const diagnosis = diagnosed && { from: `The specialist on ${diagnosed.id}`, text: diagnosed.diagnosis ?? "" };
  return {
    what: `${ending?.status === "done" ? "is done" : "has failed"}: ${tally(campaign)}.`,
    lines: [
      fit(items.toSorted((a, b) => rank(a) - rank(b)).map(itemLine)),
      ...quotationLines(diagnosis, 280),
      summaryLine(campaign),
      ...(campaign.notes.length > 0 ? [`Planning left ${count(campaign.notes.length, "note")}.`] : []),
    ],
    next: `${next.filter(Boolean).join("; ")}.`,
  };
}

function itemLine({ id, stage, problem, critical }: Item): string {
  if (stage.name !== "done") return `${id} ${stage.name}${problem ? `: ${oneLine(problem.reason, 120)}` : ""}`;
  const { command, commit } = stage.proof;
  return `${id} done: \`${oneLine(command, 40)}\` passed on ${commit.slice(0, 7)}${critical ? ", audit PASS" : ""}`;
}

/** As many rows as a wake has room for. */
function fit(rows: string[]): string {
  let bytes = 0;
  const shown = rows.filter((row) => {
    bytes += Buffer.byteLength(row) + 1;
    return bytes <= LIST_BYTES;
  });
  return [...shown, ...(shown.length < rows.length ? [`and ${rows.length - shown.length} more`] : [])].join("\n");
}
