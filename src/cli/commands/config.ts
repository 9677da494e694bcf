import type { Command } from "commander";
import { oneLine, plain } from "../../base/text.ts";
import type { ConfigView } from "../../protocol/roster.ts";
import { call } from "../client.ts";
import { paint, print, table } from "../output.ts";
import { renderWarning } from "../render.ts";

const REFRESH_OPTION = ["--refresh", "fetch the organisation's defaults now"] as const;

export function addConfigCommands(program: Command): void {
  const config = program
    .command("config")
    .description("show or change the configuration")
    .usage("[options] [get|set|explain]");
  const show =
    (render: (view: ConfigView) => string) =>
    async (key: string | undefined, { refresh = false }: { refresh?: boolean }) =>
      print(await call("config", { key, refresh }, { repeatable: true }), (view) => warned(render(view), view));

  config
    .command("get", { isDefault: true })
    .description("show a key's value and its layer, or all of them")
    .argument("[key]", "such as budget.day")
    .option(...REFRESH_OPTION)
    .action(show(renderValues));

  config
    .command("set")
    .description("change a key in .vx/config.yaml, keeping the rest of the file as it is")
    .argument("<key>")
    .argument("<value>", "text, a number, a list such as a,b, or null to leave it to earlier layers")
    .option("--global", "change the file for all your projects instead")
    .action(async (key: string, value: string, { global = false }: { global?: boolean }) => {
      const changed = await call("setConfig", { key, value, global }, { repeatable: true });
      print(changed, (view) => warned(`Wrote ${plain(view.file)}.\n${renderValues(view)}`, view));
    });

  config
    .command("explain")
    .description("show where each value comes from, and what it overrides")
    .argument("[key]")
    .option(...REFRESH_OPTION)
    .action(show(renderExplanation));

  config
    .command("schema")
    .description("print the JSON Schema of the configuration, for editors")
    .action(async () => {
      print(await call("configSchema", {}, { repeatable: true }), (schema) => JSON.stringify(schema, null, 2));
    });
}

function warned(text: string, { warnings }: ConfigView): string {
  return [text, ...warnings.map(renderWarning)].join("\n");
}

function renderValue(value: unknown): string {
  return Array.isArray(value) ? `[${value.map(renderValue).join(", ")}]` : oneLine(String(value), 200);
}

function renderValues({ key, entries }: ConfigView): string {
  if (entries.length === 0) return `${plain(key ?? "")} is not set.`;
  return table(entries.map((entry) => [plain(entry.key), paint("dim", entry.layer), renderValue(entry.value)]));
}

function renderExplanation(view: ConfigView): string {
  const origin = ({ layer, source }: { layer: string; source: string }): string =>
    layer === "built-in" ? layer : `${layer}, ${plain(source)}`;
  const lines = view.entries.flatMap((entry) => [
    `${plain(entry.key)}: ${renderValue(entry.value)}  ${paint("dim", `(${origin(entry)})`)}`,
    ...entry.overridden.map((old) => paint("dim", `  overrides ${renderValue(old.value)}  (${origin(old)})`)),
  ]);
  if (view.key !== null) return lines.join("\n") || renderValues(view);
  return [...lines, "", "Layers read; later ones win:", ...view.layers.map((layer) => `  ${origin(layer)}`)].join("\n");
}
