import type { Command, Option } from "commander";
import { oneLine } from "../../base/text.ts";
import { call } from "../client.ts";

type Candidate = [word: string, description: string];

/**
 * Completions for the last word typed after `vx`, one a line, each with its description after a tab. They are read from
 * the command tree each time, so the shells' scripts never go stale. With no lines, the shell offers files.
 */
export async function complete(program: Command, words: string[]): Promise<string> {
  const typed = words.at(-1) ?? "";
  return (await candidates(program, words.slice(0, -1), typed))
    .filter(([word]) => word.startsWith(typed))
    .map(([word, description]) => `${word}${description && `\t${oneLine(description, 80)}`}\n`)
    .join("");
}

async function candidates(program: Command, before: string[], typed: string): Promise<Candidate[]> {
  const help = program.createHelp();
  let command = program;
  let awaited: Option | undefined;
  let position = 0;
  for (const word of before) {
    const child = position === 0 ? command.commands.find((other) => other.name() === word) : undefined;
    if (awaited) awaited = undefined;
    else if (word.startsWith("-"))
      awaited = command.options.find((option) => option.required && [option.long, option.short].includes(word));
    else if (child) command = child;
    else if (word !== "help") position++;
  }
  if (awaited) return choices(awaited);
  if (typed.startsWith("-")) {
    const options = [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
    return options.flatMap(({ long, description }) => (long ? [[long, description]] : []));
  }
  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[position] ?? (last?.variadic ? last : undefined);
  const children = position === 0 ? help.visibleCommands(command) : [];
  return [
    ...children.map((child): Candidate => [child.name(), child.description()]),
    ...choices(argument),
    ...(command.parent === program && /^ids?$/.test(argument?.name() ?? "") ? await openTasks() : []),
  ];
}

function choices(of: { argChoices?: string[] } | undefined): Candidate[] {
  return (of?.argChoices ?? []).map((choice) => [choice, ""]);
}

/** Completion must not start a sentinel or show an error. */
async function openTasks(): Promise<Candidate[]> {
  const open = await call("taskTitles", {}, { start: false }).catch(() => []);
  return open.map(({ id, title }) => [id, title]);
}
