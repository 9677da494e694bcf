import type { Readable } from "node:stream";

/** Calls back with each line. `readline` would also split on U+2028, which JSON leaves as it is. */
export function onLines(stream: Readable, handle: (line: string) => void): void {
  let rest = "";
  stream.setEncoding("utf8").on("data", (chunk: string) => {
    const lines = chunk.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) handle(line);
  });
}
