import type { Project } from "./project.ts";
import { quote, type Step, say, shell } from "./steps.ts";

/** An OpenCode session with no UI that commands through its own shell tool, and answers each wake with `Noted.` */
export async function openCommander(project: Project) {
  const { opencode, model } = project.world;
  const session = await opencode.session(project.path);
  const script = model.script().otherwise(say("Noted."));

  /** Has the idle commander run a command, and returns what its model is shown. `then` answers that. */
  async function run(command: string, then: Step = say("Waiting.")) {
    await session.idle();
    const before = script.requests.length;
    script.add(shell(command), then);
    await session.prompt(`${script.marker}, carry on.`);
    return (await script.request(before + 1)).results.at(-1) ?? "";
  }

  return {
    ...session,
    script,
    run,
    /** Returns the task, as `vx dispatch --json` printed it. */
    async dispatch(...args: string[]) {
      const output = await run(`vx dispatch --json ${args.map(quote).join(" ")}`);
      if (!/"camp"/.test(output)) throw new Error(`The commander's dispatch failed: ${output}`);
      return JSON.parse(output);
    },
    /** The request in which its model first reads a wake with all these words. */
    woken: (...words: string[]) => script.request(({ users }) => words.every((word) => users.at(-1)?.includes(word))),
    /** Every message that it has been sent with this text, as OpenCode stored them, oldest first. */
    async messages(text: string): Promise<string[]> {
      const messages = await opencode.api("GET", `/session/${session.id}/message?type=user&order=asc&limit=200`);
      return messages.map((message: { text: string }) => message.text).filter((own: string) => own.includes(text));
    },
  };
}

export type Commander = Awaited<ReturnType<typeof openCommander>>;
