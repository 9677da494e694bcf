import { connect } from "node:net";
import { z } from "zod";
import { errorCode, isVxError, VxError } from "../base/error.ts";
import { oneLine } from "../base/text.ts";
import type { Multiplexer, Pane, PaneState } from "./multiplexer.ts";

const TIMEOUT = 5000;

const replySchema = z.object({
  result: z.unknown().optional(),
  error: z.object({ code: z.string(), message: z.string() }).optional(),
});
const paneInfoSchema = z.object({
  pane: z.object({
    pane_id: z.string(),
    terminal_id: z.string(),
    workspace_id: z.string(),
    terminal_title: z.string().nullish(),
    agent: z.string().nullish(),
    agent_status: z.string(),
    agent_session: z.object({ agent: z.string(), kind: z.string(), value: z.string() }).nullish(),
  }),
});
const processInfoSchema = z.object({ process_info: z.object({ shell_pid: z.number().nullish() }) });
const readSchema = z.object({ read: z.object({ text: z.string() }) });
const layoutSchema = z.object({ layout: z.object({ root: z.object({ pane_id: z.string() }) }) });

// Only `pane.*` methods are used: unlike `agent.*`, they still take the old id of a pane that was moved.
export const herdr: Multiplexer = {
  async find({ HERDR_SOCKET_PATH: socket, HERDR_PANE_ID: id }) {
    return socket && id ? describe({ kind: "herdr", socket, id, identity: "" }) : undefined;
  },

  async inspect(pane) {
    const state = await describe(pane);
    return state?.pane.identity === pane.identity ? state : undefined;
  },

  async read(pane) {
    const { read } = readSchema.parse(await ask(pane, "pane.read", { pane_id: pane.id, source: "visible" }));
    return { lines: read.text.split(/\r?\n/) };
  },

  // `agent.prompt` would press Enter 300 ms later, whatever the person had typed by then.
  async paste(pane, text) {
    await ask(pane, "pane.send_input", { pane_id: pane.id, text });
  },

  async pressEnter(pane) {
    await ask(pane, "pane.send_keys", { pane_id: pane.id, keys: ["enter"] });
  },

  async open(beside, title, { command, args, cwd, env }) {
    const { workspace_id } = await paneInfo(beside);
    const root = { type: "pane", cwd, env, command: [command, ...args] };
    const tab = { workspace_id, tab_label: oneLine(title, 40), focus: false, root };
    const opened = { ...beside, id: layoutSchema.parse(await ask(beside, "layout.apply", tab)).layout.root.pane_id };
    return { ...opened, identity: (await paneInfo(opened)).terminal_id };
  },

  async close(pane) {
    await ask(pane, "pane.close", { pane_id: pane.id });
  },
};

async function describe(pane: Pane): Promise<PaneState | undefined> {
  try {
    const [info, pid] = await Promise.all([paneInfo(pane), shellPid(pane)]);
    const { agent: harness, agent_session: reported, agent_status: status } = info;
    const session = reported && reported.agent === harness && reported.kind === "id" ? reported.value : undefined;
    return {
      pane: { ...pane, identity: info.terminal_id },
      pid,
      title: info.terminal_title ?? "",
      // `blocked` also stands for a failed run, so dialogs are detected from the screen instead.
      agent: harness ? { harness, session, isIdle: status !== "working" } : null,
    };
  } catch (error) {
    const isGone = isVxError(error, "herdr_pane_not_found") || /^(ENOENT|ECONNREFUSED)$/.test(errorCode(error) ?? "");
    if (isGone) return undefined;
    throw error;
  }
}

async function paneInfo(pane: Pane): Promise<z.infer<typeof paneInfoSchema>["pane"]> {
  return paneInfoSchema.parse(await ask(pane, "pane.get", { pane_id: pane.id })).pane;
}

/** Undefined on systems where herdr does not report it. */
function shellPid(pane: Pane): Promise<number | undefined> {
  return ask(pane, "pane.process_info", { pane_id: pane.id })
    .then((result) => processInfoSchema.parse(result).process_info.shell_pid ?? undefined)
    .catch(() => undefined);
}

/** One request for each connection. */
async function ask({ socket: path }: Pane, method: string, params: object): Promise<unknown> {
  const hint = "Check herdr with `herdr status server`.";
  const socket = connect(path).setEncoding("utf8");
  socket.setTimeout(TIMEOUT, () => socket.destroy(new VxError("herdr_silent", "herdr did not answer.", { hint })));
  // Not `end`: herdr takes a half-closed connection for a cancelled request.
  socket.write(`${JSON.stringify({ id: "vx", method, params })}\n`);
  let text = "";
  for await (const chunk of socket) {
    text += chunk;
    if (!text.includes("\n")) continue;
    const { result, error } = replySchema.parse(JSON.parse(text.slice(0, text.indexOf("\n"))));
    if (!error) return result;
    throw new VxError(`herdr_${error.code}`, `herdr refused ${method}: ${oneLine(error.message, 200)}`, { hint });
  }
  throw new VxError("herdr_silent", `herdr closed the connection without answering ${method}.`, { hint });
}
