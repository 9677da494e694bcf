import { readdirSync, readFileSync } from "node:fs";
import type { Command } from "commander";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { packagePath } from "../../src/base/installation.ts";
import { createProgram } from "../../src/cli/program.ts";
import { withBlock } from "../../src/scaffold/block.ts";
import { blockBody } from "../../src/scaffold/parts.ts";

const program = createProgram();
const read = (path: string) => readFileSync(packagePath(path), "utf8");
const pages = [
  ...readdirSync(packagePath()),
  ...["skills", "templates", "docs"].flatMap((folder) =>
    readdirSync(packagePath(folder), { recursive: true }).map((name) => `${folder}/${name}`),
  ),
].filter((path) => path.endsWith(".md") && !path.startsWith("templates/completion/"));

/** Each code span, and each line of a shell example. */
function snippets(page: string) {
  return new MarkdownIt().parse(page, {}).flatMap((token) => {
    if (token.type === "fence") return /^(sh|bash|console)$/.test(token.info) ? token.content.split("\n") : [];
    return (token.children ?? []).filter(({ type }) => type === "code_inline").map(({ content }) => content);
  });
}

const flagsOf = (command: Command) => [...command.options.flatMap(({ long, short }) => [long, short]), "--help", "-h"];
const everyFlag = (command: Command): unknown[] => [...flagsOf(command), ...command.commands.flatMap(everyFlag)];

/** The words of a command line that vx does not know. */
function unknownWords(snippet: string) {
  const line = /^(?:\$ )?(?:\w+=\S+ )*vx (.*)/.exec(snippet.trim())?.[1];
  if (!line) return [];
  const words = line
    .replace(/"[^"]*("|$)|'[^']*('|$)|<[^>]*>|\{\{.*?\}\}/g, "TEXT")
    .replace(/ (#|\||&&|;|>).*/, "")
    .split(/[\s[\]]+/)
    .filter(Boolean);
  const unknown: string[] = [];
  let commands = [program];
  let hasArgument = false;
  for (const word of words) {
    const names = word.replace(/\.{3}$|=.*/, "").split("|");
    const children = commands.flatMap((command) => command.commands);
    const flags = [program, ...commands].flatMap(flagsOf);
    unknown.push(...names.filter((name) => /^--?[a-z]/.test(name) && !flags.includes(name)));
    if (hasArgument || !/^[a-z][a-z|]*$/.test(word) || word === "help") hasArgument = true;
    else if (children.some((child) => names.includes(child.name()))) {
      commands = children.filter((child) => names.includes(child.name()));
      unknown.push(...names.filter((name) => !commands.some((command) => command.name() === name)));
    } else if (commands.every((command) => command.registeredArguments.length === 0)) unknown.push(word);
    else hasArgument = true;
  }
  return unknown.map((word) => `${word} in: ${snippet}`);
}

test("the check itself finds a wrong command, subcommand and flag", () => {
  const lines = ["vx launch", "vx sentinel restart", 'vx dispatch "a --b" --force', "vx status <id> --all --json"];
  expect(lines.map((line) => unknownWords(line).length)).toEqual([1, 1, 1, 0]);
});

test.each(pages)("every vx command and flag in %s exists", (page) => {
  expect(snippets(read(page)).flatMap(unknownWords)).toEqual([]);
});

test("every flag that a skill or the block names by itself exists", () => {
  const flags = pages
    .filter((page) => /^(skills|templates\/scaffold)\/(?!.*\/.*\/)/.test(page))
    .flatMap((page) => snippets(read(page)))
    .flatMap((snippet) => /^--[a-z-]+(?= |$)/.exec(snippet) ?? []);
  expect(flags.length).toBeGreaterThan(10);
  expect(flags.filter((flag) => !everyFlag(program).includes(flag))).toEqual([]);
});

test("what a commander must read is short", () => {
  expect(Buffer.byteLength(withBlock(undefined, blockBody()))).toBeLessThanOrEqual(1500);
  expect(Buffer.byteLength(read("skills/vx/SKILL.md"))).toBeLessThanOrEqual(8000);
});

test("the block is ASCII, so that it can go into a file of any 8-bit encoding", () => {
  expect(blockBody()).toMatch(/^[\n -~]+$/);
});

test.each(readdirSync(packagePath("skills")))("the %s skill has the front matter that harnesses need", (name) => {
  const matter = parse(read(`skills/${name}/SKILL.md`).split(/^---$/m)[1] ?? "");
  expect(matter).toMatchObject({ name, description: expect.stringMatching(/^.{20,1024}$/) });
});
