import { homedir } from "node:os";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { z } from "zod";
import type { Environment } from "../../base/environment.ts";
import { VxError } from "../../base/error.ts";
import type { Log } from "../../base/log.ts";
import type { Answer, LogEntry, SoldierEvent } from "../events.ts";
import type { Launch, Message, Soldier, SoldierSpec } from "../soldier.ts";
import { applyAnswer, type Hold, sourceOf, toAsk } from "./asks.ts";
import { isAway, isRefusal, unreachable } from "./connection.ts";
import type { Exits } from "./exits.ts";
import { ensureService, findOpenCode, withService } from "./launcher.ts";
import { AGENT, type Locations } from "./locations.ts";
import type { Models } from "./models.ts";
import { type Configured, type PermissionRule, settle, toPermissions } from "./permissions.ts";
import { readReply, type Service } from "./service.ts";
import { messagePrefix, readPages, type SessionRef, unlessGone } from "./session.ts";
import type { Stops } from "./stops.ts";
import { Tracker } from "./tracker.ts";
import { toLogEntries } from "./transcript.ts";
import { messageSchema, sessionSchema } from "./wire.ts";

/** What the soldiers of one service share. */
export interface SharedService {
  service: Service;
  models: Models;
  locations: Locations;
  exits: Exits;
  stops: Stops;
  log: Log;
}

const createdSchema = z.object({ data: sessionSchema });

/** A session in the person's OpenCode service. All that it is lies in that service, under an id made from its key. */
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
      equip: (sessions) => void this.#equip(sessions).catch(this.#note("Could not set a soldier's environment")),
      settle: (hold) => this.#settle(hold),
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
    const { service, stops } = this.#shared;
    const files = attachments.map((path) => ({ uri: pathToFileURL(path).href, name: basename(path) }));
    // While the disk is full it is sent again on each report, and each repeat would bring another report.
    if (id === this.#accepted) return;
    await stops.cancel(this.#ref.id);
    await withService(service, this.#environment(), async () => {
      this.#tracker.start();
      // A terminal UI that has opened the session since has replaced its environment.
      if (this.#isSetUp) await this.#equip([this.#ref.id]);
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
    const find = (): Hold | undefined =>
      [...this.#tracker.activity.holds.values()].find((hold) => toAsk(hold).id === askId);
    if (!find()) await this.watch();
    const hold = find();
    if (!hold && !this.#shared.service.address()) throw unreachable("is not running");
    if (!hold || !(await this.#reply(hold, answer))) {
      throw new VxError("ask_closed", "The soldier is no longer waiting for that answer.", {
        hint: "Run `vx status` to see where it stands.",
      });
    }
  }

  async interrupt(): Promise<void> {
    // An interrupt parks a message that is still waiting, and sending it again releases it.
    this.#accepted = undefined;
    if (!this.#tracker.isIdle) await this.#shared.stops.stop(this.#ref, this.#spec.places);
  }

  /** An idle session has no process of its own, and the person may still write to it. */
  async release(): Promise<void> {}

  async end(): Promise<void> {
    const { service, locations } = this.#shared;
    await this.interrupt();
    this.forget();
    // Archived, it leaves the person's list of sessions, and can still be opened by its id.
    Promise.all([unlessGone(service.send("PATCH", this.#path, { archived: true })), locations.unloadRemoved()]).catch(
      this.#note("Could not tidy up after an OpenCode soldier"),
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
      if (!isRefusal(error, 404)) throw error;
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
    const [isResumed, exits, configured] = await Promise.all([
      created,
      this.#shared.exits.take(directory, this.#environment()),
      created.then(() => locations.load(directory)),
      created.then(() => service.send("PUT", `/experimental${this.#path}/instructions/entries/vx.role`, role)),
      created.then(() => this.#equip([id])),
    ]);
    const permissions = this.#permissions(exits, configured);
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

  #permissions(exits: string[] = [], configured: Configured = { servers: [], rules: [] }): PermissionRule[] {
    const { policy, readable, places } = this.#spec;
    const data = places.XDG_DATA_HOME || join(places.HOME ?? homedir(), ".local/share");
    return toPermissions(policy, { ...configured, readable, exits, dataDirectory: join(data, "opencode") });
  }

  /** A subagent's session does not inherit its parent's environment, and a restart loses them all. */
  async #equip(sessions: string[]): Promise<void> {
    const variables = sessions.length > 0 && this.#spec.environment();
    if (!variables) return;
    const { service } = this.#shared;
    await Promise.all(
      sessions.map((id) => unlessGone(service.send("PUT", `/session/${id}/environment`, { variables }))),
    );
  }

  #settle(hold: Hold): boolean {
    const decision = "permission" in hold ? settle(this.#spec.policy, hold.permission) : "ask";
    if (decision === "ask") return false;
    const reason = "Your role may not run this command.";
    this.#reply(hold, decision === "allow" ? { kind: "allow" } : { kind: "deny", reason }).catch((error) => {
      this.#note("Could not answer OpenCode's ask about a command")(error);
      this.#tracker.unsettle(hold);
    });
    return true;
  }

  /** False if the hold has gone. */
  async #reply(hold: Hold, answer: Answer): Promise<boolean> {
    const { holds } = this.#tracker.activity;
    const next = applyAnswer(hold, answer);
    try {
      if ("method" in next) {
        await this.#shared.service.send(next.method, next.path, next.body);
        holds.delete(sourceOf(hold).id);
      } else holds.set(sourceOf(hold).id, next);
      return true;
    } catch (error) {
      if (!isRefusal(error, 404, 409)) throw error;
      holds.delete(sourceOf(hold).id);
      return false;
    } finally {
      this.#tracker.showAsk();
    }
  }

  #environment(): Environment {
    return this.#spec.environment() ?? this.#spec.places;
  }

  /** For work that nobody waits for. A service that is away is no news: its return brings another try. */
  #note(problem: string): (error: unknown) => void {
    return (error) => isAway(error) || this.#shared.log.problem(problem, error);
  }
}
