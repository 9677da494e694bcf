import { forEachChild, parse, type SyntaxNode } from "unbash";

/** One thing that a command line does, for shell rules to judge. */
export interface ShellAction {
  /** A simple command with its quotes removed, or `> path` for output that is sent to a file. */
  text: string;
  /** The same command as a rule is likelier to spell it: `git push` for `env A=1 /usr/bin/git -C . push`. */
  aliases: string[];
}

const SHELLS = /^(ba|z|da|k|a)?sh$/;
/** They run the command that follows their own options. */
const WRAPPERS = /^(sudo|doas|env|command|builtin|exec|nohup|nice|ionice|time|timeout|stdbuf|setsid|xargs|find|npx)$/;
const GIT_OPTIONS_WITH_VALUE = /^(-C|-c|--git-dir|--work-tree|--namespace|--config-env)$/;
const HARMLESS_TARGETS = /^\/dev\/(null|stdout|stderr)$/;
const MAX_DEPTH = 8;
const MAX_WRAPPER_WORDS = 24;

/** Everything that a command line would run, substitutions and `sh -c` included. Undefined if it cannot be read. */
export function shellActions(commandLine: string, depth = 0): ShellAction[] | undefined {
  if (depth > MAX_DEPTH) return undefined;
  const actions: (ShellAction | undefined)[] = [];
  const visit = (node: SyntaxNode): void => {
    if (node.type === "Script" && node.errors?.length) actions.push(undefined);
    if (node.type === "Redirect" && writesFile(node.operator, node.target?.value ?? "")) {
      actions.push({ text: `> ${node.target?.value}`, aliases: [] });
    }
    if (node.type === "Command") {
      const variables = node.prefix.flatMap((item) => (item.type === "Assignment" ? [item.text] : []));
      const words = [node.name ?? [], node.args].flat().map((word) => (word.type === "Word" ? word.value : word.text));
      actions.push(...commandActions(variables, words, depth));
    }
    forEachChild(node, visit);
  };
  visit(parse(commandLine));
  return actions.every((action) => action !== undefined) ? actions : undefined;
}

function commandActions(variables: string[], words: string[], depth: number): (ShellAction | undefined)[] {
  const inner = (script: string): (ShellAction | undefined)[] => shellActions(script, depth + 1) ?? [undefined];
  // Harnesses wrap each command in `bash -lc`, which an allow list should not have to name.
  const script = scriptOf(words);
  if (script !== undefined && variables.length === 0 && /^((\/usr)?\/bin\/)?\w+$/.test(words[0] ?? "")) {
    return inner(script);
  }
  const starts = WRAPPERS.test(programOf(words)) ? Math.min(words.length, MAX_WRAPPER_WORDS) : 1;
  const commands = Array.from({ length: starts }, (_, start) => words.slice(start));
  const text = [...variables, ...words].join(" ");
  const scripts = commands.flatMap((command) => scriptOf(command) ?? []);
  return [...(text ? [{ text, aliases: commands.map(plainSpelling) }] : []), ...scripts.flatMap(inner)];
}

/** The text that `eval` or `sh -c` would run. */
function scriptOf(words: string[]): string | undefined {
  if (words[0] === "eval") return words.slice(1).join(" ");
  const flag = words.findIndex((word, index) => index > 0 && !/^[-+]|^pipefail$/.test(word)) - 1;
  const hasScript = flag > 0 && words.slice(1, flag + 1).some((word) => /^-[a-z]*c[a-z]*$/.test(word));
  return SHELLS.test(programOf(words)) && hasScript ? words[flag + 1] : undefined;
}

function plainSpelling(words: string[]): string {
  const program = programOf(words);
  let start = 1;
  while (program === "git" && words[start]?.startsWith("-")) {
    start += GIT_OPTIONS_WITH_VALUE.test(words[start] ?? "") ? 2 : 1;
  }
  return [program, ...words.slice(start)].join(" ");
}

function programOf([first = ""]: string[]): string {
  return first.slice(first.lastIndexOf("/") + 1);
}

function writesFile(operator: string, target: string): boolean {
  const copiesDescriptor = operator === ">&" && /^(\d+-?|-)$/.test(target);
  return operator.includes(">") && !copiesDescriptor && !HARMLESS_TARGETS.test(target);
}
