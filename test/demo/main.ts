// `npm start`: the main job with no account. vx, git and OpenCode are real; only the model is scripted.
import { setTimeout as sleep } from "node:timers/promises";
import { styleText } from "node:util";
import type { ModelRequest } from "../support/model.ts";
import { prepare } from "../support/prepare.ts";
import { succeeded } from "../support/run.ts";
import { quote, type Step, say, shell, write } from "../support/steps.ts";
import { exitOnSignals, World } from "../support/world.ts";

const REQUEST = "Please add slugify, clamp and chunk to this library, and land them.";
const JOBS = [
  {
    name: "slugify",
    code: '(text) => text.toLowerCase().trim().replace(/\\W+/g, "-")',
    check: 'slugify("Hi there") === "hi-there"',
  },
  { name: "clamp", code: "(value, low, high) => Math.min(Math.max(value, low), high)", check: "clamp(9, 0, 5) === 5" },
  {
    name: "chunk",
    code: "(items, size) => (items.length ? [items.slice(0, size), ...chunk(items.slice(size), size)] : [])",
    check: "chunk([1, 2, 3], 2).length === 2",
  },
];
/** Each soldier is slower than the one before by this much a step, so that there is time to read. */
const PACE = process.stdout.isTTY ? 700 : 150;

type Colour = Parameters<typeof styleText>[0];
const paint = (colour: Colour, text: string) =>
  process.stdout.isTTY && process.stdout.hasColors() ? styleText(colour, text) : text;

function show(who: string, colour: Colour, text: string) {
  const [first, ...rest] = text.trim().split("\n");
  console.log(
    [`${paint(colour, who.padEnd(10))} ${first}`, ...rest.map((line) => `${" ".repeat(11)}${line}`)].join("\n"),
  );
}

function scriptSoldier(
  world: World,
  { name, code, check }: (typeof JOBS)[number],
  index: number,
  finished: Map<string, number>,
) {
  const prompt = `Add ${name} in src/${name}.mjs`;
  const slowly =
    (what: string, step: Step): Step =>
    async () => {
      await sleep(PACE * (index + 1));
      show(`soldier ${index + 1}`, "green", what);
      finished.set(name, performance.now());
      return step;
    };
  const test = `node --input-type=module -e ${quote(`import { ${name} } from "./src/${name}.mjs"; if (!(${check})) process.exit(1)`)}`;
  world.model.script(
    [
      slowly(`writes src/${name}.mjs in its own camp`, write(`src/${name}.mjs`, `export const ${name} = ${code};\n`)),
      slowly("checks it and commits", shell(`${test} && git add -A && git commit -qm "Add ${name}"`)),
      slowly("ends its turn", say(`Added ${name}, and checked that ${check}.`)),
    ],
    { marker: prompt },
  );
  return `vx dispatch "${prompt}"`;
}

async function demonstrate(world: World) {
  const project = await world.project({
    folder: "tiny-library",
    files: { "README.md": "# Tiny library\n" },
    init: true,
  });
  show("set-up", "gray", `Made ${project.path}, ran vx init there. Starting OpenCode...`);
  await world.opencode.start();

  const finished = new Map<string, number>();
  const commands = JOBS.map((job, index) => scriptSoldier(world, job, index, finished));
  let landed = 0;
  const answer = ({ at, latest, body }: ModelRequest): Step => {
    if (body.messages.at(-1)?.role === "tool") show("", "gray", paint("gray", latest));
    else if (latest !== REQUEST) {
      const since =
        at - Math.max(...JOBS.map(({ name }) => (latest.includes(`Added ${name}`) && finished.get(name)) || 0));
      show(
        "wake",
        "yellow",
        `${paint("yellow", `(${Math.round(since)} ms after the soldier's last token)`)}\n${latest}`,
      );
      commands.push(...new Set(latest.match(/vx land \w+/g)));
    }
    const command = commands.shift();
    if (command?.startsWith("vx land")) landed++;
    const words = landed === JOBS.length ? "All three have landed." : "I end my turn; vx will wake me.";
    show("commander", "cyan", command ? `$ ${command}` : words);
    return command ? shell(command) : say(words);
  };
  const script = world.model.script([], { marker: REQUEST }).otherwise(answer);

  const commander = await world.opencode.session(project.path);
  show("you", "magenta", REQUEST);
  await commander.prompt(REQUEST);
  await script.request(() => landed === JOBS.length);
  await commander.idle();

  for (const [program = "", ...args] of [
    ["vx", "status", "--all"],
    ["git", "log", "--oneline"],
  ]) {
    console.log(
      `\n$ ${program} ${args.join(" ")}\n${succeeded(await project.run(program, args), program).stdout.trimEnd()}`,
    );
  }
  const absent = JOBS.filter(({ name }) => !project.has(`src/${name}.mjs`));
  if (absent.length > 0) throw new Error(`These did not land: ${absent.map(({ name }) => name).join(", ")}.`);
}

console.log(`${paint("bold", "vx demo")}: a commander dispatches three soldiers, is woken by each, and lands their work.
vx, git and OpenCode are real. The model is ${paint("bold", "scripted")}, so this needs no account and costs nothing.
It all happens in a temporary folder, which is removed at the end.\n`);
exitOnSignals();
prepare();
const world = await World.create({ harnesses: ["opencode"] });
try {
  await demonstrate(world);
  console.log("\nTo use vx on a project of your own: `npm install -g .` here, then `vx init` there.");
} finally {
  world.close();
}
