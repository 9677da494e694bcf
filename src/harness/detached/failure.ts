import { clip, plain } from "../../base/text.ts";
import type { Failure } from "../events.ts";
import type { Exit } from "./process.ts";

// Providers report a spent quota with the status of a rate limit or a bad request, so the text is checked first.
const QUOTA =
  /quota|credit balance|out of credits|insufficient (credits|funds|balance)|billing (details|error)|usage limit|spend(ing)? limit|hit your .*limit/i;

const WORDS: [Failure["cause"], RegExp][] = [
  ["auth", /unauthori[sz]ed|authenticat|api.?key|not logged in|\/login|credentials/i],
  ["rate_limit", /rate.?limit|too many requests/i],
  ["model", /model.{0,80}(not.found|not exist|not supported|unknown)|(unknown|invalid|no such) model/i],
  ["outage", /overloaded|unavailable|timed? ?out|connection|connect to|ECONN|ENOTFOUND|fetch failed|disconnected/i],
];

/** Classifies a provider's error by its text and its HTTP status, which may appear only in the text. */
export function providerFailure(message: string, status?: number | null): Failure {
  const code = status ?? Number(/(?:^|status:? |HTTP |\()([45]\d\d)\b/i.exec(message)?.[1]);
  return { cause: causeOf(message, code), message: clip(plain(message).trim(), 2000) };
}

function causeOf(message: string, status: number): Failure["cause"] {
  if (status === 402 || (status !== 401 && QUOTA.test(message))) return "quota";
  if (status === 401 || status === 403) return "auth";
  if (status === 429) return "rate_limit";
  if (status === 404) return "model";
  if (status >= 500 || status === 408) return "outage";
  return WORDS.find(([, words]) => words.test(message))?.[0] ?? "other";
}

export function crashFailure(title: string, { code, errors }: Exit): Failure {
  const how = code === null || code > 128 ? "was killed" : `exited with code ${code}`;
  const errorTail = plain(errors).trim().split("\n").slice(-6).join("\n");
  return { cause: "crash", message: `${title} ${how} before its turn ended.${errorTail && `\n${errorTail}`}` };
}
