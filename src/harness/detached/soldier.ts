import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { currentEnvironment, TASK_VARIABLE } from "../../base/environment.ts";
import { errorMessage, VxError } from "../../base/error.ts";
import { Listeners } from "../../base/listeners.ts";
import type { Log } from "../../base/log.ts";
import { maskSecrets } from "../../base/secrets.ts";
import type { Answer, LogEntry, SoldierEvent } from "../events.ts";
import { answerGuard, dropGuardAsks, guardAsks } from "../guard/asks.ts";
import { writeGuardConfig } from "../guard/config.ts";
import type { Launch, Message, Soldier, SoldierSpec } from "../soldier.ts";
import { Conversation } from "./conversation.ts";
import type { DetachedHarness, Reply } from "./dialect.ts";
import { crashFailure } from "./failure.ts";
import { Journal } from "./journal.ts";
import { formatLine, parseLine, readLines, secretsOf } from "./output.ts";
import { DetachedProcess, type Exit } from "./process.ts";
import { locate } from "./program.ts";
import { newRun, type SoldierRecord } from "./record.ts";
import { currentAsk, Reporter } from "./reporter.ts";

/** How long a harness gets to end its turn, and then to save its session and exit. */
const GRACEFUL_STOP_TIMEOUT = 1500;
/** No more output than this is read again after a restart. */
const REPLAY_LIMIT = 1024 * 1024;
const RETRY_PAUSE = 1000;

/** `save`: the caller is about to be told that something was accepted. `exit`: how vx itself ended the process. */
type StepOptions = { save?: boolean; exit?: Exit };

/**
 * A soldier in a process of its own. Its record is saved before anything is sent, so a later sentinel that reads the
 * output from the saved offset reaches the same state, and sends nothing a second time.
 */
export class DetachedSoldier<Notes> implements Soldier {
  readonly #harness: DetachedHarness<Notes>;
  readonly #spec: SoldierSpec;
  readonly #log: Log;
  readonly #journal: Journal;
  readonly #process: DetachedProcess;
  readonly #steps = new Listeners();
  #report: ((event: SoldierEvent) => void) | undefined;
  #reporter = new Reporter();
  #loaded: SoldierRecord | undefined;
  #conversation: Conversation<Notes> | undefined;
  #savedOffset = 0;
  #secrets: string[] | undefined;
  #stopping = false;
  #retry: NodeJS.Timeout | undefined;
  #cleanup: Promise<void> | undefined;

  constructor(harness: DetachedHarness<Notes>, spec: SoldierSpec, report: (event: SoldierEvent) => void, log: Log) {
    this.#harness = harness;
    this.#spec = spec;
    this.#report = report;
    this.#log = log;
    this.#journal = new Journal(spec.stateDirectory, log);
    this.#process = new DetachedProcess(join(spec.stateDirectory, "run"), spec.key);
  }

  async watch(): Promise<void> {
    this.#reporter = new Reporter();
    this.#step();
  }

  async prompt(message: Message): Promise<void> {
    const record = this.#record();
    if (record.accepted.includes(message.id)) return this.watch();
    if (this.#conversation) this.#step();
    // A process that could not open its session is of no use to the next message either.
    if (record.rest && this.#conversation?.run.ready === false) await this.#stop();
    const conversation = this.#conversation ?? (await this.#launch());
    record.accepted.push(message.id);
    record.unsaved.push({ ...message, stage: "queued" });
    record.rest = null;
    conversation.log("prompt", message.text);
    this.#step({ save: true });
  }

  async answer(askId: string, answer: Answer): Promise<void> {
    this.#step();
    const conversation = this.#conversation;
    const request = conversation?.run.requests[0];
    if (!conversation || !request || currentAsk(conversation.record)?.id !== askId) {
      throw new VxError("ask_closed", "The soldier no longer waits for this answer.", {
        hint: "Run `vx status` to see where the task stands.",
      });
    }
    const refused = answer.kind === "deny" || (answer.kind === "text" && request.kind === "permission");
    const text = answer.kind === "allow" ? "Yes" : answer.kind === "text" ? answer.text : answer.reason;
    request.answers.push(text);
    if (refused || request.answers.length === request.asks.length) {
      const reply: Reply = refused ? { granted: false, reason: text } : { granted: true, answers: request.answers };
      if (request.from === "guard") answerGuard(this.#process.directory, request.id, refused ? text : undefined);
      else this.#harness.dialect.reply(conversation, request, reply);
      conversation.closeRequest(request.id);
    }
    this.#step({ save: true });
  }

  async interrupt(): Promise<void> {
    await this.#stop();
    await this.#process.kill();
  }

  async release(): Promise<void> {
    if (this.#record().rest) await this.#stop();
  }

  async end(): Promise<void> {
    await this.interrupt();
    this.forget();
  }

  forget(): void {
    this.#report = undefined;
    clearTimeout(this.#retry);
    this.#process.unfollow();
  }

  async log(): Promise<LogEntry[]> {
    return this.#journal.entries();
  }

  async attach(): Promise<Launch> {
    const { session, resumable } = this.#record();
    if (!session || !resumable) {
      throw new VxError("no_session", `${this.#harness.title} has not saved this soldier's session yet.`, {
        hint: "Continue the task with `vx prompt`, and attach once the soldier has said something.",
      });
    }
    const task = this.#spec.key.replace(/-\d+$/, "");
    const command = locate(this.#harness, this.#spec.pathVariables);
    return {
      command,
      args: await this.#harness.attach(session, this.#spec, command),
      cwd: this.#spec.camp.path,
      // It keeps the camp's copy of the commander's hooks quiet.
      env: { [TASK_VARIABLE]: task },
    };
  }

  #record(): SoldierRecord {
    if (this.#loaded) return this.#loaded;
    const record = this.#journal.load();
    this.#loaded = record;
    const { run } = record;
    if (run) {
      run.notes = this.#harness.dialect.notes.parse(run.notes);
      this.#conversation = new Conversation(this.#spec, record, run);
      this.#savedOffset = run.offset;
      this.#process.adopt(run.keeper, () => this.#changed());
      this.#process.send(run.outbox.text, run.outbox.position);
    }
    return record;
  }

  async #launch(): Promise<Conversation<Notes>> {
    const spec = this.#spec;
    const record = this.#record();
    await this.#cleanup;
    // A sentinel died between launching a process and recording it.
    if (existsSync(this.#process.directory)) await this.#process.kill().then(() => this.#process.remove());
    const env = spec.environment() ?? spec.pathVariables;
    const plan = {
      spec,
      env,
      program: locate(this.#harness, env),
      session: record.resumable ? record.session : null,
      instructionsFile: join(spec.stateDirectory, "instructions.md"),
      guardConfigFile: join(spec.stateDirectory, "orders.json"),
      runDirectory: this.#process.directory,
    };
    mkdirSync(spec.stateDirectory, { recursive: true, mode: 0o700 });
    writeFileSync(plan.instructionsFile, spec.instructions, { mode: 0o600 });
    writeGuardConfig(plan.guardConfigFile, spec, this.#process.directory);
    const { argv, env: added } = this.#harness.command(plan);
    const command = { argv, cwd: spec.camp.path, env: { ...env, ...added } };
    const supervisor = await this.#process.launch(command, () => this.#changed());
    this.#secrets = undefined;
    this.#savedOffset = 0;
    record.launches += 1;
    record.run = newRun(supervisor, this.#harness.dialect.notes.parse({}));
    this.#conversation = new Conversation(spec, record, record.run);
    this.#harness.dialect.initialize(this.#conversation);
    return this.#conversation;
  }

  /** After a restart the caller's environment may be unknown, and the sentinel's own is then the best guess. */
  #knownSecrets(): string[] {
    if (this.#secrets) return this.#secrets;
    const env = this.#spec.environment();
    const secrets = secretsOf(env ?? currentEnvironment()).filter((one) => !this.#spec.camp.path.includes(one));
    if (env) this.#secrets = secrets;
    return secrets;
  }

  #changed(): void {
    try {
      this.#step();
    } catch (error) {
      this.#log.problem(`Could not follow soldier ${this.#spec.key}`, error);
    }
  }

  /** Reads new output, saves the record, sends pending input and reports events. */
  #step(options: StepOptions = {}): void {
    clearTimeout(this.#retry);
    try {
      this.#advance(options);
    } catch (error) {
      // On a full disk, say, reload from the stored record as a new sentinel would. Retry on a timer, since the harness
      // may write nothing more.
      this.#loaded = undefined;
      this.#conversation = undefined;
      if (this.#report) this.#retry = setTimeout(() => this.#changed(), RETRY_PAUSE).unref();
      throw error;
    }
  }

  #advance({ save = false, exit: forced }: StepOptions): void {
    const record = this.#record();
    const conversation = this.#conversation;
    const before = conversation?.run.offset;
    if (conversation) {
      const exit = this.#process.exit() ?? forced;
      this.#readOutput(conversation);
      if (exit) this.#close(conversation, exit);
      this.#commit(conversation, save || exit !== undefined);
      if (exit) this.#process.remove();
    }
    const hasNewOutput = conversation?.run.offset !== before;
    // Drop `retrying` events if their turn has already ended, as when output is replayed.
    const events = conversation?.events.splice(0).filter(({ type }) => type === "log" || !record.rest) ?? [];
    for (const event of [...this.#reporter.changes(record, hasNewOutput), ...events].sort(inOrder))
      this.#report?.(event);
    this.#steps.emit();
  }

  #readOutput(conversation: Conversation<Notes>): void {
    const { run, record } = conversation;
    const { dialect } = this.#harness;
    const offer = (): void => {
      const message = this.#stopping ? undefined : conversation.takeQueued();
      if (message) dialect.prompt(conversation, message);
    };
    for (const [line, offset] of readLines(this.#process.output, run.offset, this.#knownSecrets())) {
      run.offset = offset;
      dialect.handleLine(conversation, parseLine(line));
    }
    try {
      offer();
    } catch (error) {
      // An attachment has gone, say. The message would fail in the same way in any later process.
      record.unsaved.pop();
      conversation.refuse({ cause: "other", message: `The prompt could not be sent: ${errorMessage(error)}` });
    }
    if (this.#stopping && run.outcome?.kind === "failed") run.outcome = { kind: "interrupted" };
    conversation.settle();
    if (record.rest) dropGuardAsks(this.#process.directory);
    const asks = guardAsks(this.#process.directory);
    run.requests = run.requests.filter(({ id, from }) => from !== "guard" || asks.delete(id));
    for (const [id, text] of asks) conversation.askPermission(id, text, null, "guard");
  }

  #close(conversation: Conversation<Notes>, exit: Exit): void {
    const crashed = !this.#stopping && !conversation.record.rest;
    const errors = maskSecrets(exit.errors, this.#spec.environment() ?? currentEnvironment());
    const { title } = this.#harness;
    if (!crashed) conversation.close({ kind: "interrupted" });
    else if (exit.witnessed) conversation.close({ kind: "failed", failure: crashFailure(title, { ...exit, errors }) });
    else
      conversation.close({
        kind: "vanished",
        reason: `${title} was cut off in mid-turn, as by a reboot.`,
        resumable: true,
      });
    this.#conversation = undefined;
    if (!crashed && exit.code !== null) return;
    // Its shells would go on changing the camp with nobody to watch them.
    this.#cleanup = this.#process
      .kill()
      .catch((error) => this.#log.problem(`Could not clear up after ${title}`, error));
  }

  #commit({ run, record, outgoing, events }: Conversation<Notes>, save: boolean): void {
    this.#journal.append(events.flatMap((event) => (event.type === "log" ? event.entry : [])));
    const text = outgoing.splice(0).map(formatLine).join("");
    if (text) run.outbox = { position: run.outbox.position + Buffer.byteLength(run.outbox.text), text };
    if (!text && !save && run.offset - this.#savedOffset < REPLAY_LIMIT) return;
    this.#journal.save(record, save);
    this.#savedOffset = run.offset;
    if (text) this.#process.send(text, run.outbox.position);
  }

  /** Ends the turn and the process, politely and then by force. */
  async #stop(): Promise<void> {
    const record = this.#record();
    if (!this.#conversation) return;
    this.#step();
    this.#stopping = true;
    try {
      const conversation = this.#conversation;
      const isOver = (): boolean => this.#loaded?.run === null;
      if (conversation?.run.busy) {
        this.#harness.dialect.interrupt(conversation);
        await this.#until(() => !conversation.run.busy || isOver());
      }
      // Left to exit by itself, a harness would first see to its background work and to the prompts that wait.
      if (record.rest && !record.run?.background) {
        this.#process.closeInput();
        await this.#until(isOver);
      }
      if (isOver()) return;
      await this.#process.kill();
      this.#step({ exit: { code: 0, witnessed: true, errors: "" } });
    } finally {
      this.#stopping = false;
    }
  }

  #until(condition: () => boolean): Promise<void> {
    return new Promise((resolve) => {
      const done = (): void => {
        clearTimeout(timer);
        remove();
        resolve();
      };
      const timer = setTimeout(done, GRACEFUL_STOP_TIMEOUT);
      const remove = this.#steps.add(() => condition() && done());
      this.#changed();
    });
  }
}

/** Orders events: log entries, then the state that they led to, then `retrying`, which must override `working`. */
function inOrder(a: SoldierEvent, b: SoldierEvent): number {
  const rank = ({ type }: SoldierEvent): number => (type === "log" ? 0 : type === "retrying" ? 2 : 1);
  return rank(a) - rank(b);
}
