export interface Decision {
  text: string;
  options: string[];
}

const MARKER = /^[\s*_`#-]*needs[-_ ]decision[*_`]*\s*:[*_`]*(.*)$/i;
const OPTION = /^\s*(?:[-*+•]|\(?\w{1,2}[.)])\s+(\S.*)$/;
const OPTIONS_HEADING = /^[\s*_]*options[\s*_:]*$/i;
/** The instruction echoed back, or a way of saying that there is no question. */
const NO_QUESTION = /^(<[^>]*>|none|no|n\/a|nothing|not needed)?[.!]?$/i;

/** The question in a message's final `needs-decision:` line. A list of options may follow that line; nothing else may. */
export function findDecision(message: string): Decision | undefined {
  const lines = message.split(/\r\n?|\n/).filter((line) => line.trim() !== "" && !OPTIONS_HEADING.test(line));
  const at = lines.findLastIndex((line) => MARKER.test(line) || !OPTION.test(line));
  const text = lines[at]?.match(MARKER)?.[1]?.trim();
  if (text === undefined || NO_QUESTION.test(text.replace(/[*_`]/g, ""))) return undefined;
  return { text, options: lines.slice(at + 1).flatMap((line) => line.match(OPTION)?.[1]?.trim() ?? []) };
}
