import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { attachedPaths } from "../detached/attachments.ts";
import { type Bounds, judge } from "../guard/judge.ts";

/** Where each style of API keeps the conversation, and how it takes a PDF. */
const STYLES: [api: RegExp, key: string, block: (path: string, data: string) => object][] = [
  [
    /^anthropic-messages$/,
    "messages",
    (_, data) => ({ type: "document", source: { type: "base64", media_type: "application/pdf", data } }),
  ],
  [
    /-responses$/,
    "input",
    (path, data) => ({
      type: "input_file",
      filename: basename(path),
      file_data: `data:application/pdf;base64,${data}`,
    }),
  ],
];

/** Pi's messages have no place for a PDF, so those that a prompt names as attached join it in each request. */
export function withDocuments(payload: Record<string, unknown>, api: string, bounds: Bounds): Record<string, unknown> {
  const [, key = "", block] = STYLES.find(([style]) => style.test(api)) ?? [];
  const messages = payload[key];
  if (!block || !Array.isArray(messages)) return payload;
  const blocksFor = (text: unknown): object[] =>
    attachedPaths(typeof text === "string" ? text : "").flatMap((path) => {
      if (!/\.pdf$/i.test(path) || judge(bounds, { kind: "read", paths: [path] }).decision !== "allow") return [];
      try {
        return block(path, readFileSync(path, "base64"));
      } catch {
        // The soldier still has the path, and learns of the fault when it reads there.
        return [];
      }
    });
  const extended = messages.map((message) =>
    message.role === "user" && Array.isArray(message.content)
      ? { ...message, content: message.content.flatMap((part: { text?: unknown }) => [...blocksFor(part.text), part]) }
      : message,
  );
  return { ...payload, [key]: extended };
}
