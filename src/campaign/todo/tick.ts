import { BOX, type Entry } from "./outline.ts";

/**
 * A todo's text with its boxes and evidence as `evidence` has them: by item id, a line for a ticked item and null for
 * any other. Every other byte stays, and so does an item that it does not name. `entries` is the text's outline.
 */
export function tick(text: string, entries: Entry[], evidence: Map<string, string | null>): string {
  const lines: string[] = text.match(/[^\r\n]*(?:\r\n?|\n|$)/g) ?? [];
  const newline = /\r\n?|\n/.exec(text)?.[0] ?? "\n";
  const ending = (index: number): string => /[\r\n]*$/.exec(lines[index] ?? "")?.[0] ?? "";
  for (const { id = "", line, box, fields } of entries) {
    const proof = evidence.get(id);
    if (proof === undefined) continue;
    if ((box === "ticked") !== (proof !== null)) {
      const rest = lines[line.start]?.slice(line.lead.length).replace(BOX, "");
      lines[line.start] = `${line.lead}[${proof === null ? " " : "x"}] ${rest}`;
    }
    const written = fields.filter(({ name }) => name === "evidence");
    for (const field of written) {
      const value = field === written[0] ? proof : null;
      if (value === null && field.values.join("") === "") continue;
      const end = ending(field.end - 1);
      lines.fill("", field.line.start, field.end);
      lines[field.line.start] = `${field.line.lead}${field.label}${value === null ? "" : ` ${value}`}${end}`;
    }
    const last = fields.at(-1);
    if (proof === null || written.length > 0 || !last) continue;
    const end = ending(last.end - 1);
    lines[last.end - 1] += `${end ? "" : newline}${last.line.lead}Evidence: ${proof}${end}`;
  }
  return lines.join("");
}
