import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

type Item = Record<string, unknown>;

let serial = 0;
export const message = (words: string): Item => ({
  type: "message",
  role: "assistant",
  content: [{ type: "output_text", text: words }],
});
export const cutOff = (words: string): Item => ({ ...message(words), status: "incomplete" });
export const code = (input: string): Item => ({
  type: "custom_tool_call",
  name: "exec",
  call_id: `c${++serial}`,
  input,
});
export const call = (namespace: string, name: string, input: object): Item => ({
  type: "function_call",
  namespace,
  name,
  call_id: `c${++serial}`,
  arguments: JSON.stringify(input),
});

/**
 * OpenAI's own models get other tools from Codex than any other: they call them from JavaScript, in namespaces. The
 * scripted model cannot say that, so this one takes items of the Responses API as they are.
 */
export async function startResponses() {
  const model = {
    url: "",
    requests: [] as string[],
    answer: (_request: string): Item | Promise<Item> => message("Done."),
    script(...items: Item[]) {
      model.requests.length = 0;
      model.answer = () => items.shift() ?? message("Done.");
    },
    stop: () => server.close().closeAllConnections(),
  };
  const server = createServer(async (request, response) => {
    const body = await text(request);
    model.requests.push(body);
    const item = await model.answer(body);
    const usage = { input_tokens: 100, output_tokens: 10, total_tokens: 110 };
    const id = `r${++serial}`;
    const end =
      item.status === "incomplete"
        ? { type: "response.incomplete", response: { id, usage, incomplete_details: { reason: "max_output_tokens" } } }
        : { type: "response.completed", response: { id, usage } };
    const events = [{ type: "response.created", response: { id } }, { type: "response.output_item.done", item }, end];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  model.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return model;
}
