import { oneLine, plain } from "../../base/text.ts";
import type { ItemSpec } from "../campaign.ts";
import { findCycle } from "./graph.ts";
import { leadingCode } from "./lines.ts";
import { type Entry, type Fault, type FieldName, outline } from "./outline.ts";

const MAX_ITEMS = 1000;
const MAX_CHECK_LENGTH = 4000;

const NOTHING = /^(|none|nothing|no|n\/?a|tbd|todo|default|manual|[-–—]+|…|\.\.\.|<[^<>]*>|\[\s*\])$/i;
const YES = /^(yes|y|true|x|1|on|✓|✅)$/i;
const NO = /^(n|false|0|off)$/i;
/** What may follow a quoted command without changing what it means for the check to pass. */
const HARMLESS = /^((must |should )?(pass(es)?|succeeds?|exits? 0))?[.;]?$/i;

export type ParsedItem = Omit<ItemSpec, "needsApproval"> & { line: number };

/** A todo's items, and all that is wrong with it. The items are only good for use if there is no fault. */
export function parseTodo(text: string): { items: ParsedItem[]; faults: Fault[] } {
  const { entries, faults } = outline(text);
  if (entries.length === 0) faults.push({ text: 'it has no items, such as "- [ ] TASK-001: <title>"' });
  if (entries.length > MAX_ITEMS) return { items: [], faults: [{ text: `it has more than ${MAX_ITEMS} items` }] };

  const ids = new Map<string, string>();
  for (const { id, line, title } of entries) {
    const fault = (text: string) => faults.push({ line: line.start, text });
    if (id === undefined) fault(`"${oneLine(title, 40)}" has no id, such as TASK-001, before its title`);
    else if (ids.has(keyOf(id))) fault(`the id ${id} is used twice`);
    else ids.set(keyOf(id), id);
  }
  const items = entries.flatMap((entry) => (entry.id === undefined ? [] : readItem(entry, entry.id, ids, faults)));
  const cycle = findCycle(items);
  if (cycle) {
    const line = items.find(({ id }) => id === cycle[0])?.line;
    faults.push({ line, text: `the dependencies form a cycle: ${oneLine(cycle.join(" after "), 300)}` });
  }
  return { items, faults };
}

function readItem(entry: Entry, id: string, ids: Map<string, string>, faults: Fault[]): ParsedItem {
  const fieldsOf = (name: FieldName) => entry.fields.filter((field) => field.name === name);
  const valuesOf = (name: FieldName) => fieldsOf(name).flatMap((field) => field.values.filter(Boolean));
  const fault = (name: FieldName | null, text: string): void => {
    const line = (name && fieldsOf(name).at(-1)?.line) || entry.line;
    faults.push({ line: line.start, text: `${id} ${text}` });
  };
  const single = (name: FieldName): string => {
    const values = valuesOf(name);
    if (values.length > 1) fault(name, `has more than one ${name}${name === "check" ? "; join them with &&" : ""}`);
    return values[0] ?? "";
  };

  const title = oneLine(entry.title, 1000) || oneLine(entry.details[0] ?? "", 200);
  if (title === "") fault(null, "has no title");

  const after = new Set<string>();
  for (const name of valuesOf("after").flatMap(namesIn)) {
    const known = ids.get(keyOf(name));
    if (known) after.add(known);
    else fault("after", `comes after "${oneLine(name, 40)}", which is no item's id`);
  }

  const check = readCommand(single("check"));
  if (check === undefined) fault("check", "has words beside its quoted check; give only a command that must exit 0");
  else if (NOTHING.test(check.replace(/^[ \t]*#.*/gm, "").trim()))
    fault("check", 'has no check; add "- Check: <command>" below it');
  else if (check.length > MAX_CHECK_LENGTH) fault("check", `has a check of more than ${MAX_CHECK_LENGTH} characters`);
  else if (plain(check) !== check) fault("check", "has control characters in its check");

  const critical = bare(single("critical"));
  const [answer = ""] = critical.split(/[\s,;:]/);
  if (!YES.test(answer) && !NO.test(answer) && !NOTHING.test(answer))
    fault("critical", `has "Critical: ${oneLine(critical, 30)}"; write yes or no`);

  const profile = bare(single("profile")).toLowerCase();
  return {
    line: entry.line.start,
    id,
    title,
    details: entry.details.join("\n"),
    after: [...after],
    check: check ?? "",
    critical: YES.test(answer),
    profile: NOTHING.test(profile) ? null : profile,
    claimed: entry.box === "ticked",
  };
}

/** `task-1`, `TASK_01` and `TASK-001` name the same item. */
function keyOf(id: string): string {
  return id.toUpperCase().replace(/(?<=[A-Z])[-_ ‐‑–]?0*(?=\d)/, "-");
}

function namesIn(value: string): string[] {
  const list = bare(value).replace(/\b(task|step|item) (?=\d)/gi, "$1-");
  if (NOTHING.test(list)) return [];
  return list.split(/[\s,;&+[\]]+/).filter((word) => !/^(and)?$/i.test(word));
}

/** A short value without its emphasis, quotes, remark in brackets and full stop. */
function bare(value: string): string {
  return value
    .replace(/<!--[^<>]*-->|\([^()]*\)|[*`"'“”‘’]|(?<![a-z\d])_|_(?![a-z\d])/gi, "")
    .trim()
    .replace(/\.$/, "");
}

/** Undefined where words beside a quoted command may change its meaning, as in "`grep x log` finds nothing". */
function readCommand(written: string): string | undefined {
  const value = written
    .replace(/\s<!--[^<>]*-->$/, "")
    .replace(/^\*\*(.+)\*\*$/, "$1")
    .trim();
  const quoted = leadingCode(value.replace(/^run:?\s+(?=`)/i, ""));
  if (quoted && !HARMLESS.test(quoted.rest)) return undefined;
  const command = quoted?.code ?? /^["'“‘](?![./$])([^"'“”‘’]*)["'”’]$/.exec(value)?.[1] ?? value;
  return command.replace(/^\$ /, "").replaceAll("\u00a0", " ").trim();
}
