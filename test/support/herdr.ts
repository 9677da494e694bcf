import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { checkout } from "./prepare.ts";
import { quote } from "./steps.ts";
import type { Pane } from "./tmux.ts";
import type { World } from "./world.ts";

/** herdr's `herdr-api.schema.json`, which is not part of this repository. */
const SCHEMA = process.env.HERDR_SCHEMA ?? join(checkout, "../shared/reference/herdr-0.8.2.schema.json");

export interface HerdrPane {
  id: string;
  terminal: string;
  /** The real terminal behind it. */
  tmux: Pane;
  /** What herdr's integrations would report. */
  agent?: string;
  session?: string;
  status?: string;
  label?: string;
}

/** A stand-in for herdr's socket, over real tmux panes. Where herdr's schema is at hand, all traffic is checked against it. */
export class Herdr {
  readonly socket: string;
  readonly panes = new Map<string, HerdrPane>();
  readonly methods: string[] = [];
  /** Traffic that herdr would not have accepted or sent. */
  readonly faults: string[] = [];
  readonly #server = createServer({ allowHalfOpen: true }, (socket) => this.#accept(socket));
  readonly #schema = existsSync(SCHEMA)
    ? new Ajv2020({ strict: false, validateFormats: false }).addSchema(
        JSON.parse(readFileSync(SCHEMA, "utf8")),
        "herdr",
      )
    : undefined;
  #count = 0;

  private constructor(readonly world: World) {
    this.socket = join(world.root, "herdr.sock");
  }

  static async start(world: World) {
    const herdr = new Herdr(world);
    if (!herdr.#schema)
      console.warn("Traffic with the herdr stand-in is not checked: set HERDR_SCHEMA to herdr's schema.");
    await once(herdr.#server.listen(herdr.socket).unref(), "listening");
    return herdr;
  }

  async open(cwd: string, command = "sh -i", variables: Record<string, string> = {}) {
    const id = `w1:p${++this.#count}`;
    const env = { ...variables, HERDR_ENV: "1", HERDR_PANE_ID: id, HERDR_SOCKET_PATH: this.socket };
    const settings = Object.entries(env).map((entry) => quote(entry.join("=")));
    const tmux = await this.world.tmux.open(`exec env -u TMUX -u TMUX_PANE ${settings.join(" ")} ${command}`, { cwd });
    const pane: HerdrPane = { id, terminal: `term_${this.#count}`, tmux };
    this.panes.set(id, pane);
    return pane;
  }

  #accept(socket: Socket) {
    let text = "";
    socket.on("error", () => {});
    socket.on("end", () => socket.writableEnded || this.faults.push("A half-close cancels the request."));
    socket.setEncoding("utf8").on("data", async (chunk) => {
      text += chunk;
      if (!text.endsWith("\n")) return;
      const request = this.#checked("request", JSON.parse(text));
      this.methods.push(request.method);
      const reply = await this.#answer(request.method, request.params).then(
        (result) => this.#checked("success_response", { id: request.id, result }),
        () =>
          this.#checked("error_response", {
            id: request.id,
            error: { code: "pane_not_found", message: "no such pane" },
          }),
      );
      socket.end(`${JSON.stringify(reply)}\n`);
    });
  }

  #checked<Message>(root: string, message: Message) {
    if (this.#schema?.validate(`herdr#/schemas/${root}`, message) === false) {
      this.faults.push(`${root} ${JSON.stringify(message)}: ${this.#schema.errorsText().slice(0, 300)}`);
    }
    return message;
  }

  async #answer(method: string, params): Promise<object> {
    const place = { workspace_id: "w1", tab_id: "w1:t1" };
    if (method === "layout.apply") {
      const { cwd, command, env } = params.root;
      const opened = await this.open(cwd, command.map(quote).join(" "), env);
      opened.label = params.tab_label;
      const layout = {
        ...place,
        zoomed: false,
        focused_pane_id: opened.id,
        root: { type: "pane", pane_id: opened.id },
      };
      return { type: "layout_apply", layout };
    }
    const {
      id: pane_id,
      terminal,
      tmux,
      agent,
      session,
      status = "idle",
    } = this.panes.get(params.pane_id) as HerdrPane;
    const run = (...args: string[]) => this.world.tmux.command(...args);
    const show = (format: string) => run("display-message", "-p", "-t", tmux.id, format);
    switch (method) {
      case "pane.get": {
        const agent_session = session && { source: `herdr:${agent}`, agent, kind: "id", value: session };
        const state = { agent, agent_session, agent_status: agent ? status : "unknown", focused: false, revision: 1 };
        const terminal_title = await show("#{pane_title}");
        return { type: "pane_info", pane: { ...place, ...state, pane_id, terminal_id: terminal, terminal_title } };
      }
      case "pane.process_info":
        return { type: "pane_process_info", process_info: { pane_id, shell_pid: Number(await show("#{pane_pid}")) } };
      case "pane.read": {
        const text = await run("capture-pane", "-p", "-t", tmux.id);
        const read = { ...place, pane_id, source: params.source, format: "text", text, revision: 1, truncated: false };
        return { type: "pane_read", read };
      }
      case "pane.send_input":
        await run("set-buffer", "-b", "herdr", params.text, ";", "paste-buffer", "-dpr", "-b", "herdr", "-t", tmux.id);
        return { type: "ok" };
      case "pane.send_keys":
        await tmux.press(...params.keys);
        return { type: "ok" };
      case "pane.close":
        this.panes.delete(pane_id);
        await tmux.close();
        return { type: "ok" };
      default:
        this.faults.push(`The stand-in has no ${method}.`);
        return { type: "ok" };
    }
  }
}
