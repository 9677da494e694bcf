import { readFileSync } from "node:fs";
import { join } from "node:path";
import { signal } from "./processes.ts";
import { succeeded } from "./run.ts";
import { until } from "./until.ts";
import type { World } from "./world.ts";

/** The world's OpenCode service, driven as the person would and apart from vx's own client. */
export class OpenCode {
  constructor(readonly world: World) {}

  /** What the service last wrote about itself. */
  get state(): { url: string; pid: number; password: string } {
    return JSON.parse(readFileSync(join(this.world.home, ".local/state/opencode/service.json"), "utf8"));
  }

  get authorization() {
    return `Basic ${btoa(`opencode:${this.state.password}`)}`;
  }

  async start() {
    succeeded(await this.world.run("opencode", ["service", "start"]), "opencode service start");
  }

  async stop() {
    succeeded(await this.world.run("opencode", ["service", "stop"]), "opencode service stop");
  }

  /** As in a crash. */
  async kill() {
    const { pid } = this.state;
    const runs = () => this.world.processes().some((process) => process.pid === pid);
    if (runs()) signal(pid, "SIGKILL");
    await until(() => !runs());
  }

  /** A route under `/api`. Returns the reply's `data`, and throws on an HTTP error. */
  async api(method: string, path: string, body?: object) {
    const response = await fetch(`${this.state.url}/api${path}`, {
      method,
      headers: { authorization: this.authorization, "content-type": "application/json" },
      body: body && JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${text}`);
    const reply = text ? JSON.parse(text) : undefined;
    return reply?.data ?? reply;
  }

  /** A session with no terminal UI, such as a commander. The service must be running. */
  async session(directory: string) {
    const { id } = await this.api("POST", "/session", { title: "Commander", location: { directory } });
    return {
      id: id as string,
      prompt: (text: string) => this.api("POST", `/session/${id}/prompt`, { text, delivery: "queue" }),
      idle: () => this.api("POST", `/experimental/session/${id}/wait`),
      delete: () => this.api("DELETE", `/session/${id}`),
    };
  }
}
