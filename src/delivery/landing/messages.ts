import type { Problem } from "../../base/error.ts";
import { renderTemplate } from "../../base/template.ts";
import { count, listSome, oneLine, quote } from "../../base/text.ts";
import type { Camp } from "../../camp/camp.ts";
import type { Notice } from "../../wake/owed-wake.ts";
import type { LandingFailure, LandingOutcome, RepairableFailure } from "./outcome.ts";

/** What to tell a soldier whose work did not land. `carriesOthers`: its rebase must leave `baseCommit` behind. */
export function repairPrompt(
  setback: RepairableFailure,
  camp: Pick<Camp, "base" | "baseCommit">,
  carriesOthers = false,
): string {
  const base = /^[\w./-]+$/.test(camp.base) ? camp.base : `'${camp.base.replaceAll("'", "'\\''")}'`;
  const view = {
    name: camp.base,
    rebase: carriesOthers ? `git rebase --onto ${base} ${camp.baseCommit.slice(0, 12)}` : `git rebase ${base}`,
  };
  if (setback.result === "conflict") {
    return renderTemplate("landing/conflict", { ...view, files: listSome(setback.files, 30) });
  }
  const { check } = setback;
  return renderTemplate("landing/check-failed", {
    ...view,
    check,
    output: check.output && quote(tail(check.output, 6000)),
  });
}

export function whyNotLanded(failure: LandingFailure, base: string): Problem {
  switch (failure.result) {
    case "refused":
      return failure.problem;
    case "conflict":
      return {
        code: "conflict",
        message: `It conflicts with ${base} in ${listSome(failure.files)}.`,
        hint: `Rebase it onto ${base} and resolve the conflict, then land it again.`,
      };
    case "check_failed": {
      const { name, command, ending } = failure.check;
      return {
        code: "check_failed",
        message: `On top of ${base}, the check ${oneLine(name, 40)} (\`${oneLine(command, 80)}\`) ${ending}.`,
        hint: "Fix the cause, then land it again.",
      };
    }
  }
}

/** What the commander can do once the soldier is no longer asked. */
export function commandersTurn(id: string): string {
  return `Tell the soldier what to do with \`vx prompt ${id} "<text>"\` and land it again, or \`vx strike ${id} --discard\`.`;
}

export function landedNotice(
  id: string,
  outcome: Extract<LandingOutcome, { result: "landed" }>,
  result: string | null,
): Notice {
  const { landed, checks } = outcome;
  return {
    what: `has landed on ${landed.base} as ${landed.to.slice(0, 7)}.`,
    detail: checks.length > 0 ? `Checks passed: ${checks.map(({ name }) => name).join(", ")}.` : "Nothing was checked.",
    quoted: { from: "Its soldier says", text: result ?? "" },
    next: `nothing; \`vx land ${id} --undo\` reverts it.`,
  };
}

export function notLandedNotice(id: string, failure: LandingFailure, base: string, repairs: number): Notice {
  const { message, hint } = whyNotLanded(failure, base);
  const tries = repairs > 0 && failure.result !== "refused" ? `, after ${count(repairs, "repair")} by its soldier` : "";
  return {
    what: `is done, but did not land${tries}.`,
    detail: message,
    quoted:
      failure.result === "check_failed" ? { from: "The check said", text: tail(failure.check.output, 400) } : undefined,
    next: failure.result === "refused" ? hint : commandersTurn(id),
  };
}

/** The last whole lines that fit. */
export function tail(text: string, length: number): string {
  return text.length <= length ? text : text.slice(-length).replace(/^.*\n/, "");
}
