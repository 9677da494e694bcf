import { toProblem } from "../../base/error.ts";
import type { Notice } from "../../wake/owed-wake.ts";
import type { Shipped } from "./run.ts";
import type { Shippable } from "./shippable.ts";

export function shippedNotice(
  { id, soldier }: Shippable,
  { url, head, notes }: Shipped,
  before: string | undefined,
): Notice {
  return {
    what: head === before ? "is still shipped, with no new commits." : "is shipped.",
    detail: url ?? notes.at(-1),
    quoted: before && soldier ? { from: "Its soldier says", text: soldier.said } : undefined,
    next: url ? `tell the person. vx follows the pull request; \`vx land ${id}\` merges it.` : "tell the person.",
  };
}

export function failureNotice(id: string, error: unknown): Notice {
  const { message, hint } = toProblem(error);
  return {
    what: "was not shipped.",
    quoted: { from: "The cause", text: message.replaceAll("\n> ", "\n"), rest: `vx ship ${id}` },
    next: hint,
  };
}

export function stalledNotice(id: string): Notice {
  return {
    what: "is waiting to be shipped, or to have its pull request repaired.",
    detail: "The sentinel restarted, and vx never stores a caller's keys.",
    next: `\`vx ship ${id}\``,
  };
}
