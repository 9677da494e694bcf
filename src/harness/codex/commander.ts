import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../../base/environment.ts";
import { oneLine } from "../../base/text.ts";
import { findProgram } from "../../process/which.ts";
import { unlessMissing } from "../../store/files.ts";
import type { CommanderAdapter, Inbox, InboxMessage, MessageStatus, PostResult, SessionAddress } from "../commander.ts";
import type { DriverDeps } from "../soldier.ts";

const TIME_LIMIT = 60_000;
const RECEIPT_LIFE = 30 * 86_400_000;

/**
 * `codex queue` takes no id, so a repeat would be a second message. This shell outlives a killed sentinel, and its
 * folder is both the lock that lets one of them run and the receipt that the next sentinel reads.
 */
const QUEUE_ONCE = 'r=$1; shift; mkdir "$r" || exit; "$@" >"$r/output" 2>&1; echo $? >"$r/code"';

export function createCommander({ home }: DriverDeps): CommanderAdapter {
  return {
    describeSession: async ({ session }, pathVariables, harnessProcess) => ({
      session,
      openMark: writerLock(session, pathVariables),
      isShared: harnessProcess?.commandLine.includes(" app-server") ?? true,
      noInbox: null,
      // Codex runs commands in a login shell, whose PATH may lack Codex itself.
      program: unlessMissing(() => harnessProcess?.executable()),
    }),
    inbox: new CodexQueue(join(home, "receipts")),
  };
}

/**
 * The path of a lock file that Codex's daemon removes a minute after the thread's last UI closes; `codex queue` would
 * still succeed then. The file is undocumented, so it is used only if it exists while the thread runs a command.
 */
function writerLock(session: string | null, { CODEX_HOME, HOME = "" }: Environment): string | undefined {
  const path = join(CODEX_HOME || join(HOME, ".codex"), "thread-writer-locks", `${session}.lock`);
  return existsSync(path) ? path : undefined;
}

class CodexQueue implements Inbox {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  async post(address: SessionAddress, { id, text }: InboxMessage): Promise<PostResult> {
    const earlier = await this.check(address, id);
    if (earlier !== "absent") return { kind: earlier === "delivered" ? "delivered" : "accepted" };
    const program =
      (address.program && findProgram(address.program, address.pathVariables)) ??
      findProgram("codex", address.pathVariables);
    if (!program) return { kind: "refused", reason: "codex is not on the commander's PATH" };
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const queue = [program, "queue", `--thread=${address.session}`, `--message=${text}`];
    const child = spawn("/bin/sh", ["-c", QUEUE_ONCE, "sh", join(this.#folder, id), ...queue], {
      cwd: this.#folder,
      env: { ...address.pathVariables, PATH: `${address.pathVariables.PATH}:/bin:/usr/bin` },
      stdio: "ignore",
      detached: true,
    });
    const limit = setTimeout(() => child.pid && process.kill(-child.pid, "SIGKILL"), TIME_LIMIT);
    await once(child, "exit").finally(() => clearTimeout(limit));
    this.#prune();
    const output = this.#read(id, "output") ?? "";
    const status = await this.check(address, id);
    if (status !== "absent") return { kind: status === "delivered" ? "delivered" : "accepted" };
    if (/no (rollout|session|thread) found|(thread|session) not found|is archived/i.test(output)) {
      return { kind: "gone", reason: "its session was deleted" };
    }
    return {
      kind: "refused",
      reason: `\`codex queue\` failed: ${oneLine(output.trim().split("\n").at(-1) ?? "", 200)}`,
    };
  }

  async check(_seat: SessionAddress, id: string): Promise<MessageStatus> {
    const code = this.#read(id, "code");
    if (code === "0") return "delivered";
    if (!code && this.#age(id) < TIME_LIMIT) return "queued";
    rmSync(join(this.#folder, id), { recursive: true, force: true });
    return "absent";
  }

  /** Codex has no command to take a queued message back. */
  cancel(address: SessionAddress, id: string): Promise<MessageStatus> {
    return this.check(address, id);
  }

  #read(id: string, file: string): string | undefined {
    return unlessMissing(() => readFileSync(join(this.#folder, id, file), "utf8").trim());
  }

  #age(id: string): number {
    return Date.now() - (unlessMissing(() => statSync(join(this.#folder, id)).mtimeMs) ?? 0);
  }

  #prune(): void {
    for (const id of readdirSync(this.#folder)) {
      if (this.#age(id) > RECEIPT_LIFE) rmSync(join(this.#folder, id), { recursive: true, force: true });
    }
  }
}
