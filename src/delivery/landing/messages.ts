import type { Problem } from "../../base/error.ts";
import { count, listSome, oneLine } from "../../base/text.ts";
import type { Notice } from "../../wake/owed-wake.ts";
import type { LandingFailure, LandingOutcome } from "./outcome.ts";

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
export function adviceAfterRepairs(id: string): string {
  return `Tell the soldier what to do with \`vx prompt ${id} "<text>"\` and land it again, or \`vx strike ${id} --discard\`.`;
}

/** Why a task did not land, with the next step for when its soldier is no longer asked. */
export function problemAfterRepairs(id: string, failure: LandingFailure, base: string): Problem {
  const problem = whyNotLanded(failure, base);
  return failure.result === "refused" ? problem : { ...problem, hint: adviceAfterRepairs(id) };
}

export function landedNotice(
  id: string,
  outcome: Extract<LandingOutcome, { result: "landed" }>,
  result: string | null,
  note = "",
): Notice {
  const { landed, checks } = outcome;
  const checked =
    checks.length > 0 ? `Checks passed: ${checks.map(({ name }) => name).join(", ")}.` : "Nothing was checked.";
  return {
    what: `has landed on ${landed.base} as ${landed.to.slice(0, 7)}.`,
    detail: `${checked} ${note}`,
    quoted: { from: "Its soldier says", text: result ?? "" },
    next: `nothing; \`vx land ${id} --undo\` reverts it.`,
  };
}

export function notLandedNotice(id: string, failure: LandingFailure, base: string, repairs: number): Notice {
  const { message, hint } = problemAfterRepairs(id, failure, base);
  const tries = repairs > 0 && failure.result !== "refused" ? `, after ${count(repairs, "repair")} by its soldier` : "";
  return {
    what: `is done, but did not land${tries}.`,
    detail: message,
    quoted:
      failure.result === "check_failed" ? { from: "The check said", text: tail(failure.check.output, 400) } : undefined,
    next: hint,
  };
}

/** The last whole lines that fit. */
export function tail(text: string, length: number): string {
  return text.length <= length ? text : text.slice(-length).replace(/^.*\n/, "");
}
