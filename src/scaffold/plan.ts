import { dirname } from "node:path";
import { isVxError } from "../base/error.ts";
import { BUILT_IN_HARNESSES, type BuiltInHarness } from "../harness/registry.ts";
import { type EntryPart, type FilePart, type HarnessSetup, RULES_FILES } from "../harness/setup.ts";
import { SETUPS } from "../harness/setups.ts";
import { findBlock, withBlock, withoutBlock } from "./block.ts";
import { Draft } from "./draft.ts";
import { MANIFEST, type Manifest, readManifest, writeManifest } from "./manifest.ts";
import { difference, type Finding, fingerprint, lineEnd, type PartKind, stateOf } from "./part.ts";
import { blockBody, CONFIG, partsFor } from "./parts.ts";
import { addEntry, findEntry, removeEntry } from "./settings.ts";

type PartResult = Pick<Finding, "state" | "detail">;

/** What `init`, `upgrade` or `uninstall` would do to a checkout, and the state of each part. Only `apply` writes. */
export class Plan {
  readonly draft: Draft;
  readonly findings: Finding[] = [];
  readonly #manifest: Manifest;

  constructor(root: string) {
    this.draft = new Draft(root);
    this.#manifest = readManifest(this.draft);
  }

  /** The commanders that the checkout is set up for. */
  get commanders(): BuiltInHarness[] {
    return this.#manifest.commanders;
  }

  /** Adds commanders, and brings every part up to date. `config` is the configuration to propose. */
  install(commanders: BuiltInHarness[], config?: string): this {
    const manifest = this.#manifest;
    manifest.commanders = BUILT_IN_HARNESSES.filter((name) => [...commanders, ...this.commanders].includes(name));
    const setups = this.commanders.map((name) => SETUPS[name]);
    this.#installBlock(setups);
    for (const part of partsFor(setups)) {
      this.#processPart(part, (path) =>
        "text" in part ? this.#installFile(path, part) : this.#installEntry(path, part),
      );
    }
    for (const path of this.#writtenFiles()) {
      if (path !== CONFIG && !this.findings.some((finding) => finding.path === path)) this.#removeObsolete(path);
    }
    if (config !== undefined)
      this.#processPart({ kind: "config", path: CONFIG }, (path) => this.#proposeConfig(path, config));
    manifest.folders = [...new Set([...manifest.folders, ...this.draft.newFolders()])].sort();
    writeManifest(this.draft, manifest);
    return this;
  }

  /** Takes out every part that the person has not edited. */
  uninstall(): this {
    const body = blockBody();
    for (const file of this.#filesWithBlock()) {
      this.#processPart({ kind: "block", path: file }, (path) => {
        const text = this.draft.read(path) ?? "";
        this.draft.write(path, withoutBlock(text, body));
        return findBlock(text, body);
      });
    }
    for (const [path, target] of Object.entries(this.#manifest.links)) this.draft.unlink(path, target);
    for (const part of partsFor(this.commanders.map((name) => SETUPS[name]))) {
      const place = this.#ignoringMalformed(() => this.draft.locate(part.path)) ?? part.path;
      if (!Object.hasOwn(this.#manifest.written, "text" in part ? place : entryName(place, part))) continue;
      this.#processPart(part, (path) =>
        "text" in part ? this.#removeFile(path, part) : this.#removeEntry(path, part),
      );
    }
    for (const path of this.#writtenFiles()) this.#removeObsolete(path);
    for (const folder of this.#manifest.folders) this.#ignoringMalformed(() => this.draft.prune(folder));
    // Keep the manifest while a malformed file still holds a part, so that a later run can remove it.
    if (!this.findings.some(({ state }) => state === "malformed")) this.draft.write(MANIFEST, undefined);
    return this;
  }

  /** The state of the block in the file that a commander of this harness reads. */
  blockOf(name: BuiltInHarness): Finding | undefined {
    const path = this.#rulesFile(SETUPS[name]);
    // The link does not exist yet, so the harness sees no block.
    if (this.draft.changes().some((change) => change.action === "link" && change.path === path)) {
      return { path, kind: "block", state: "absent" };
    }
    const place = this.#ignoringMalformed(() => this.draft.locate(path)) ?? path;
    return this.findings.find((finding) => finding.path === place);
  }

  apply(): void {
    this.draft.apply(this.draft.locate(MANIFEST));
  }

  #installBlock(setups: HarnessSetup[]): void {
    const body = blockBody();
    for (const setup of setups) {
      const path = this.#rulesFile(setup);
      this.#linkRules(path);
      this.#processPart({ kind: "block", path }, (real) => this.#putBlock(real, body));
    }
    for (const path of this.#filesWithBlock())
      this.#processPart({ kind: "block", path }, (real) => this.#putBlock(real, body));
  }

  #rulesFile(setup: HarnessSetup): string {
    // Only CLAUDE.md is read in order to decide, so any fault is that file's.
    return this.#ignoringMalformed(() => setup.rulesFile(this.draft)) ?? "CLAUDE.md";
  }

  /** Harnesses read only one of the two names, so a second file would hide the person's rules. A link hides nothing. */
  #linkRules(path: string): void {
    const other = { "AGENTS.md": "CLAUDE.md", "CLAUDE.md": "AGENTS.md" }[path];
    if (!other || this.draft.has(path) || this.#ignoringMalformed(() => this.draft.read(other)) === undefined) return;
    this.draft.link(path, other);
    this.#manifest.links[path] = other;
  }

  #putBlock(path: string, body: string): PartResult {
    const text = this.draft.read(path);
    this.draft.write(path, withBlock(text, body));
    return findBlock(text ?? "", body);
  }

  #filesWithBlock(): string[] {
    return RULES_FILES.filter(
      (path) => findBlock(this.#ignoringMalformed(() => this.draft.read(path)) ?? "", "").state !== "absent",
    );
  }

  #installFile(path: string, { text }: Pick<FilePart, "text">): PartResult {
    const found = this.draft.read(path);
    const outcome = this.#compare(path, found, text);
    if (outcome.state === "edited") return outcome;
    if (outcome.state !== "current") this.draft.write(path, text.replace(/\r?\n/g, lineEnd(found ?? "")));
    this.#manifest.written[path] = fingerprint(text);
    return outcome;
  }

  /** The configuration is there to be edited: vx proposes one only where the person has written none. */
  #proposeConfig(path: string, text: string): PartResult {
    const found = this.draft.read(path);
    const isOwn = found !== undefined && fingerprint(found) !== this.#manifest.written[path];
    return isOwn ? { state: "current" } : this.#installFile(path, { text });
  }

  #removeFile(path: string, { text }: FilePart): PartResult {
    const outcome = this.#compare(path, this.draft.read(path), text);
    if (outcome.state !== "edited") this.draft.write(path, undefined);
    return outcome;
  }

  /** Removes a file that an earlier vx wrote, unless it was edited since. */
  #removeObsolete(file: string): void {
    this.#processPart({ kind: file === CONFIG ? "config" : "skill", path: file }, (path) => {
      const found = this.draft.read(path);
      const written = this.#manifest.written[file];
      delete this.#manifest.written[file];
      if (found === undefined) return { state: "current" };
      if (fingerprint(found) !== written) return { state: "edited" };
      this.draft.write(path, undefined);
      if (this.#manifest.folders.includes(dirname(path))) this.draft.prune(dirname(path));
      return { state: "stale" };
    });
  }

  #installEntry(path: string, part: EntryPart): PartResult {
    const outcome = this.#compareEntry(path, part);
    if (outcome.state === "edited") return outcome;
    if (outcome.state === "stale") this.#removeEntry(path, part);
    if (outcome.state !== "current") {
      this.draft.write(path, addEntry(this.draft.read(path), part.keys, part.value, this.#empties(path)));
    }
    this.#manifest.written[entryName(path, part)] = fingerprint(entryText(part.value));
    return outcome;
  }

  #removeEntry(path: string, part: EntryPart): PartResult {
    const outcome = this.#compareEntry(path, part);
    if (outcome.state === "current" || outcome.state === "stale") {
      this.draft.write(path, removeEntry(this.draft.read(path) ?? "", part.keys, part.mark, this.#empties(path)));
    }
    return outcome;
  }

  #compareEntry(path: string, part: EntryPart): PartResult {
    const found = findEntry(this.draft.read(path) ?? "", part.keys, part.mark);
    return this.#compare(entryName(path, part), found === undefined ? found : entryText(found), entryText(part.value));
  }

  #compare(name: string, found: string | undefined, wanted: string): PartResult {
    if (found === undefined) return { state: "absent" };
    const state = stateOf(found, wanted, this.#manifest.written[name]);
    return state === "edited" ? { state, detail: difference(wanted, found) } : { state };
  }

  #empties(path: string): Record<string, string> {
    this.#manifest.empties[path] ??= {};
    return this.#manifest.empties[path];
  }

  #writtenFiles(): string[] {
    return Object.keys(this.#manifest.written).filter((name) => !name.includes("#"));
  }

  /** Runs `act` on one part and records its state. A file that several links lead to is processed once. */
  #processPart(
    part: { kind: PartKind; path: string; keys?: readonly string[] },
    act: (path: string) => PartResult,
  ): void {
    let { path } = part;
    let outcome: PartResult;
    const seen = (state?: string) =>
      this.findings.some((finding) => finding.path === path && (state === undefined || finding.state === state));
    try {
      path = this.draft.locate(path);
      if (!part.keys && seen()) return;
      outcome = act(path);
    } catch (error) {
      if (!isVxError(error, "malformed_file")) throw error;
      outcome = { state: "malformed", detail: error.message };
    }
    if (!seen(outcome.state))
      this.findings.push({ path, kind: part.kind, state: outcome.state, detail: outcome.detail });
  }

  /** Returns undefined for a malformed file. If the fault matters, it is reported where the file is changed. */
  #ignoringMalformed<Result>(look: () => Result): Result | undefined {
    try {
      return look();
    } catch (error) {
      if (isVxError(error, "malformed_file")) return undefined;
      throw error;
    }
  }
}

function entryName(path: string, { keys }: EntryPart): string {
  return `${path}#${keys.join(".")}`;
}

/** With sorted keys, since a harness that rewrites its settings may put them in another order. */
function entryText(value: unknown): string {
  const sorted = (_key: string, inner: unknown) =>
    inner && typeof inner === "object" && !Array.isArray(inner)
      ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)))
      : inner;
  return JSON.stringify(value, sorted, 1);
}
