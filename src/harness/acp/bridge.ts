import type { ChildProcessByStdio } from "node:child_process";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";
import { client, ndJsonStream } from "@agentclientprotocol/sdk/unstable";
import { AgentSession, describeError } from "./session.ts";
import { type BridgeEvent, commandSchema, guardEventSchema } from "./wire.ts";

/** How long an agent gets to exit once its input has ended. */
const EXIT_WAIT = 1000;

/** Runs the commands from standard input, one at a time, and writes events to standard output. */
export async function bridge(agent: ChildProcessByStdio<Writable, Readable, null>): Promise<void> {
  const report = (line: BridgeEvent): void => void process.stdout.write(`${JSON.stringify(line)}\n`);
  const stream = ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout) as ReadableStream<Uint8Array>);
  const connection = client({ name: "vx" })
    .onRequest("session/request_permission", ({ params }) => session.permit(params))
    .onNotification("session/update", ({ params }) => session.update(params))
    .onNotification("_vx/tip", guardEventSchema, ({ params }) => session.handleGuardEvent(params))
    .connect(stream);
  const session: AgentSession = new AgentSession(connection, report);

  let work = Promise.resolve();
  for await (const line of createInterface({ input: process.stdin })) {
    const command = commandSchema.parse(JSON.parse(line));
    if (command.type === "cancel") session.cancel();
    else if (command.type === "prompt") work = work.then(() => session.prompt(command));
    else {
      work = (command.type === "open" ? session.open(command) : session.listModels()).catch((error) => {
        // If the agent has died, this process is about to end with its exit code, which says more.
        if (connection.signal.aborted) return new Promise(() => {});
        const problem = describeError(error);
        report({ type: "refused", ...problem });
        process.stderr.write(`${problem.message}\n`);
        agent.kill();
        return new Promise(() => {});
      });
    }
  }
  agent.stdin.end();
  setTimeout(() => agent.kill(), EXIT_WAIT);
}
