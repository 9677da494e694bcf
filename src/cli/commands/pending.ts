import { type Command, InvalidArgumentError } from "commander";
import { VxError } from "../../base/error.ts";
import { count, plain } from "../../base/text.ts";
import type { QuestionView } from "../../protocol/wakes.ts";
import { call } from "../client.ts";
import { formatAge } from "../format.ts";
import { collect, FILE_OPTION, readText } from "../input.ts";
import { paint, print } from "../output.ts";

export function addPendingCommand(program: Command): void {
  const pending = program
    .command("pending")
    .description("keep the commander's open questions to the person, across conversations")
    .allowExcessArguments(false)
    .action(list);

  pending
    .command("add")
    .description("record a question; the person can also answer it on the muster")
    .argument("[question...]", "the question, or - to read it from standard input")
    .option(...FILE_OPTION)
    .option("--option <answer>", "a choice to offer; repeat it for each", collect)
    .option("--recommend <number>", "the choice that you recommend, counted from 1", parseNumber)
    .action(async (words: string[], flags: { file?: string; option?: string[]; recommend?: number }) => {
      const text = await readText("question", words, flags.file);
      const question = { text, options: flags.option ?? [], recommended: flags.recommend ?? null };
      const added = await call("pendingAdd", question, { repeatable: true });
      print(added, ({ id }) => `Recorded question ${id}. Once it is answered: vx pending clear ${id}`);
    });

  pending.command("list").description("show the open questions, oldest first").action(list);

  pending
    .command("clear")
    .description("forget questions that have been answered")
    .argument("[id...]", "their ids, or unique prefixes")
    .option("--all", "every open question of this project")
    .action(async (ids: string[], { all = false }: { all?: boolean }) => {
      if (all === ids.length > 0) {
        throw new VxError("usage", "Give either ids or --all.", { hint: "See the ids with `vx pending list`." });
      }
      const result = await call("pendingClear", { ids: all ? "all" : ids });
      print(result, ({ cleared }) => `Cleared ${count(cleared.length, "question")}.`);
    });
}

async function list(): Promise<void> {
  const result = await call("pendingList", {}, { repeatable: true });
  print(result, ({ pending }) => pending.map(renderQuestion).join("\n") || "No questions are open.");
}

function renderQuestion({ id, text, options, recommended, createdAt, answer }: QuestionView): string {
  const choices = options.map(
    (option, index) => `${index + 1}. ${option}${index + 1 === recommended ? " (recommended)" : ""}`,
  );
  const body = [text, ...choices, ...(answer === null ? [] : [`Answered: ${answer}`])].join("\n");
  return `${paint("bold", id)} ${paint("dim", `asked ${formatAge(createdAt)} ago`)}\n${plain(body).replace(/^/gm, "  ")}`;
}

function parseNumber(value: string): number {
  if (!/^[1-9]\d{0,3}$/.test(value)) throw new InvalidArgumentError("Give the number of an option, such as 1.");
  return Number(value);
}
