import { homedir } from "node:os";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { z } from "zod";
import type { Environment } from "../../base/environment.ts";
import { VxError } from "../../base/error.ts";
import type { Log } from "../../base/log.ts";
import type { Answer, LogEntry, SoldierEvent } from "../events.ts";
import type { Launch, Message, Soldier, SoldierSpec } from "../soldier.ts";
import { applyAnswer, type PendingRequest, sourceOf, toAsk } from "./asks.ts";
import { isHttpError, isUnavailable, unreachable } from "./connection.ts";
import type { EscapingLinks } from "./escaping-links.ts";
import { ensureService, findOpenCode, withService } from "./launcher.ts";
import { AGENT, type Locations } from "./locations.ts";
import type { Models } from "./models.ts";
import { type Configured, type PermissionRule, settle, toPermissions } from "./permissions.ts";
import { readReply, type Service } from "./service.ts";
import { messagePrefix, readPages, type SessionRef, unlessGone } from "./session.ts";
import type { SessionStopper } from "./session-stopper.ts";
import { Tracker } from "./tracker.ts";
import { toLogEntries } from "./transcript.ts";
import { messageSchema, sessionSchema } from "./wire.ts";

/** What the soldiers of one service share. */
export interface SharedService {
  service: Service;
  models: Models;
  locations: Locations;
  escapingLinks: EscapingLinks;
  stopper: SessionStopper;
  log: Log;
}

const createdSchema = z.object({ data: sessionSchema });

/**
 * A soldier that is a session in the person's OpenCode service. The service holds all its state, under an id made from
 * its key.
 */
export class OpenCodeSoldier implements Soldier {
  readonly #spec: SoldierSpec;
  readonly #shared: SharedService;
  readonly #report: (event: SoldierEvent) => void;
  readonly #ref: SessionRef;
  readonly #path: string;
  readonly #tracker: Tracker;
  #isSetUp = false;
  #accepted: string | undefined;

  constructor(spec: SoldierSpec, shared: SharedService, report: (event: SoldierEvent) => void) {
    this.#spec = spec;
    this.#shared = shared;
    this.#report = report;
    this.#ref = { id: `ses_vx_${spec.key}`, directory: spec.camp.path };
    this.#path = `/session/${this.#ref.id}`;
    this.#tracker = new Tracker(this.#ref, {
      ...shared,
      report,
      setEnvironment: (sessions) =>
        void this.#setEnvironment(sessions).catch(this.#logFailure("Could not set a soldier's environment")),
      settle: (request) => this.#settle(request),
    });
  }

  async watch(): Promise<void> {
    this.#shared.locations.adopt(this.#ref.directory);
    this.#tracker.start();
    this.#tracker.expectTurn();
    if (this.#shared.service.isConnected) await this.#tracker.connected();
    else await this.#tracker.reread();
  }

  async prompt({ id, text, attachments }: Message): Promise<void> {
    const { service, stopper } = this.#shared;
    const files = attachments.map((path) => ({ uri: pathToFileURL(path).href, name: basename(path) }));
    // While the disk is full, the prompt is resent on each report, and each repeat would cause another report.
    if (id === this.#accepted) return;
    await stopper.cancel(this.#ref.id);
    await withService(service, this.#environment(), async () => {
      this.#tracker.start();
      // A terminal UI that has opened the session since has replaced its environment.
      if (this.#isSetUp) await this.#setEnvironment([this.#ref.id]);
      const isResumed = !this.#isSetUp && (await this.#setUp());
      this.#isSetUp = true;
      this.#tracker.expectTurn();
      const body = { id: messagePrefix(this.#ref.id) + id, text, files, delivery: "steer" };
      await service.send("POST", `${this.#path}/prompt`, body);
      if (isResumed) void this.#tracker.reread();
    });
    this.#accepted = id;
  }

  async answer(askId: string, answer: Answer): Promise<void> {
    const find = (): PendingRequest | undefined =>
      [...this.#tracker.activity.requests.values()].find((request) => toAsk(request).id === askId);
    if (!find()) await this.watch();
    const request = find();
    if (!request && !this.#shared.service.address()) throw unreachable("is not running");
    if (!request || !(await this.#reply(request, answer))) {
      throw new VxError("ask_closed", "The soldier is no longer waiting for that answer.", {
        hint: "Run `vx status` to see where it stands.",
      });
    }
  }

  async interrupt(): Promise<void> {
    // An interrupt parks a message that is still waiting, and sending it again releases it.
    this.#accepted = undefined;
    if (!this.#tracker.isIdle) await this.#shared.stopper.stop(this.#ref, this.#spec.pathVariables);
  }

  /** An idle session has no process of its own, and the person may still write to it. */
  async release(): Promise<void> {}

  async end(): Promise<void> {
    const { service, locations } = this.#shared;
    await this.interrupt();
    this.forget();
    // Archived, it leaves the person's list of sessions, and can still be opened by its id.
    Promise.all([unlessGone(service.send("PATCH", this.#path, { archived: true })), locations.unloadRemoved()]).catch(
      this.#logFailure("Could not tidy up after an OpenCode soldier"),
    );
  }

  forget(): void {
    this.#tracker.stop();
  }

  async log(): Promise<LogEntry[]> {
    const entries: LogEntry[] = [];
    try {
      for await (const message of readPages(this.#shared.service, `${this.#path}/message`, "asc", messageSchema)) {
        entries.push(...toLogEntries(message));
      }
    } catch (error) {
      if (!isHttpError(error, 404)) throw error;
    }
    return entries;
  }

  async attach(): Promise<Launch> {
    const { service } = this.#shared;
    const env = this.#environment();
    await ensureService(service, env);
    const address = service.address();
    if (!address) throw unreachable("is not running");
    // Without `--server`, the UI would give the session its own environment in place of the soldier's.
    const args = ["--server", address.url, "-s", this.#ref.id];
    return { command: findOpenCode(env), args, cwd: this.#ref.directory, env: { OPENCODE_PASSWORD: address.password } };
  }

  /** Makes the session, or finds that it is there already. True if it has run before. */
  async #setUp(): Promise<boolean> {
    const { service, locations } = this.#shared;
    const { id, directory } = this.#ref;
    const role = { value: this.#spec.instructions };
    const created = this.#create();
    const [isResumed, escapingLinks, configured] = await Promise.all([
      created,
      this.#shared.escapingLinks.take(directory, this.#environment()),
      created.then(() => locations.load(directory)),
      created.then(() => service.send("PUT", `/experimental${this.#path}/instructions/entries/vx.role`, role)),
      created.then(() => this.#setEnvironment([id])),
    ]);
    const permissions = this.#permissions(escapingLinks, configured);
    if (permissions.length > this.#permissions().length) await service.send("PATCH", this.#path, { permissions });
    return isResumed;
  }

  async #create(): Promise<boolean> {
    const { service, models, locations } = this.#shared;
    const { id, directory } = this.#ref;
    const reply = await service.send("POST", "/session", {
      id,
      title: `vx: ${this.#spec.title}`,
      agent: AGENT,
      location: { directory },
      model: await models.choose(this.#spec),
      permissions: this.#permissions(),
    });
    const hasRun = readReply("/session", createdSchema, reply).data.time.busy !== undefined;
    this.#report({ type: "session", id });
    if (hasRun) locations.adopt(directory);
    else await locations.refresh(directory);
    return hasRun;
  }

  #permissions(escapingLinks: string[] = [], configured: Configured = { servers: [], rules: [] }): PermissionRule[] {
    const { policy, readable, pathVariables } = this.#spec;
    const data = pathVariables.XDG_DATA_HOME || join(pathVariables.HOME ?? homedir(), ".local/share");
    return toPermissions(policy, { ...configured, readable, escapingLinks, dataDirectory: join(data, "opencode") });
  }

  /** A subagent's session does not inherit its parent's environment, and a restart loses them all. */
  async #setEnvironment(sessions: string[]): Promise<void> {
    const variables = sessions.length > 0 && this.#spec.environment();
    if (!variables) return;
    const { service } = this.#shared;
    await Promise.all(
      sessions.map((id) => unlessGone(service.send("PUT", `/session/${id}/environment`, { variables }))),
    );
  }

  #settle(request: PendingRequest): boolean {
    const decision = "permission" in request ? settle(this.#spec.policy, request.permission) : "ask";
    if (decision === "ask") return false;
    const reason = "Your role may not run this command.";
    this.#reply(request, decision === "allow" ? { kind: "allow" } : { kind: "deny", reason }).catch((error) => {
      this.#logFailure("Could not answer OpenCode's ask about a command")(error);
      this.#tracker.retryRequest(request);
    });
    return true;
  }

  /** Sends an answer. Returns false if the request no longer exists. */
  async #reply(request: PendingRequest, answer: Answer): Promise<boolean> {
    const { requests } = this.#tracker.activity;
    const next = applyAnswer(request, answer);
    try {
      if ("method" in next) {
        await this.#shared.service.send(next.method, next.path, next.body);
        requests.delete(sourceOf(request).id);
      } else requests.set(sourceOf(request).id, next);
      return true;
    } catch (error) {
      if (!isHttpError(error, 404, 409)) throw error;
      requests.delete(sourceOf(request).id);
      return false;
    } finally {
      this.#tracker.showAsk();
    }
  }

  #environment(): Environment {
    return this.#spec.environment() ?? this.#spec.pathVariables;
  }

  /**
   * An error handler for background work. An unavailable service is not logged, since the work is retried on its
   * return.
   */
  #logFailure(problem: string): (error: unknown) => void {
    return (error) => isUnavailable(error) || this.#shared.log.problem(problem, error);
  }
}
