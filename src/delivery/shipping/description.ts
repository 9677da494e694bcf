import type { Environment } from "../../base/environment.ts";
import { maskSecrets } from "../../base/secrets.ts";
import { renderTemplate } from "../../base/template.ts";
import { clip, describeStat, oneLine, plain } from "../../base/text.ts";
import type { DiffStat } from "../../git/work.ts";
import type { Description } from "../../github/repository.ts";
import { describeFinding, type Review } from "./review.ts";

export interface Privacy {
  env: Environment;
  /** Folders of this machine, such as the checkout and the camps'. A path below one is shown from there on. */
  roots: RegExp[];
}

/** A pull request's title and text. `checks` are the names of those that passed. */
export function describe(review: Review, checks: string[], stat: DiffStat, privacy: Privacy): Description {
  const view = {
    summary: clip(plain(review.summary), 20_000),
    stat: describeStat(stat),
    checks: checks.join(", "),
    risk: review.risk,
  };
  const notes = review.findings.slice(0, 30).map(describeFinding);
  const body = renderTemplate("ship/description", { ...view, notes, hasNotes: notes.length > 0 });
  return { title: oneLine(publishable(review.title, privacy), 120), body: publishable(body, privacy) };
}

/** Without secrets, this machine's paths or its local addresses. */
function publishable(text: string, { env, roots }: Privacy): string {
  const home = env.HOME && env.HOME.length > 1 ? env.HOME : undefined;
  const relative = roots.reduce((result, root) => result.replace(root, ""), maskSecrets(text, env));
  return (home ? relative.replace(new RegExp(`(?<![\\w.-])${escaped(home)}(?![\\w.-])`, "g"), "~") : relative)
    .replace(/(?<![\w.-])\/(?:home|Users)\/[^\s/]+/g, "~")
    .replace(/\b(localhost|127\.0\.0\.1):\d+/g, "$1");
}

/** Matches a folder, and `levels` more below it. */
export function rootPattern(folder: string, levels = 0): RegExp {
  return new RegExp(`${escaped(folder)}(?:/[^\\s/]+){${levels}}(?:/|(?![\\w.-]))`, "g");
}

function escaped(text: string): string {
  return text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
}
