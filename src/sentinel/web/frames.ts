import { statSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { Listeners } from "../../base/listeners.ts";
import { formatOf, readSource, resolveInside } from "../../forum/source.ts";
import type { Services } from "../services.ts";
import { framePolicy, type Visit } from "./guard.ts";
import { sendFile, sendHtml, sendText } from "./respond.ts";
import { readDocument } from "./subjects.ts";

/** vx's own files for the frame. No file of the person's can have this name, since dotfiles are never served. */
const OWN = ".vx/";
const MAX_WATCHED_ASSETS = 200;

/** Serves reviewed pages and their folders to the sandboxed frame, and remembers which files each has used. */
export class Frames {
  readonly used = new Listeners<[forumId: string, path: string]>();
  readonly #services: Services;
  readonly #assets: string;
  readonly #seen = new Map<string, { times: Map<string, number | undefined>; revision: number }>();
  readonly #startedAt = Date.now();

  constructor(services: Services, assets: string) {
    this.#services = services;
    this.#assets = assets;
  }

  assetsOf(forumId: string): string[] {
    return [...this.#of(forumId).times.keys()];
  }

  /** Differs once a file that the page has used has changed, and after a restart, which forgets those files. */
  revision(forumId: string): number {
    const seen = this.#of(forumId);
    for (const [path, time] of seen.times) {
      const now = modifiedAt(path);
      if (now !== time) seen.revision++;
      seen.times.set(path, now);
    }
    return seen.revision;
  }

  async serve(visit: Visit, response: ServerResponse): Promise<void> {
    const { id, path, base } = visit;
    // Modules and fonts are fetched with CORS from a frame that has no origin.
    response.setHeader("access-control-allow-origin", "null");
    if (path.startsWith(OWN)) return sendFile(response, this.#assets, path.slice(OWN.length));
    const { subject } = this.#services.forums.get(id);
    const folder = subject.kind === "file" ? subject.name.replace(/[^/]+$/, "") : undefined;
    const file = folder && resolveInside(folder, path);
    if (folder && !file) return sendText(response, 404, "Not found.");
    if (file && file !== subject.name) this.#use(id, file);
    if (folder && file && formatOf(file) === "text") {
      return sendFile(response, folder, path, { "content-security-policy": framePolicy(visit, { ownScripts: false }) });
    }
    const { text, format, name } = file
      ? { text: readSource(file), format: formatOf(file), name: path }
      : readDocument(this.#services, subject);
    if (name !== path) return sendText(response, 404, "Not found.");
    const head = `<link rel="stylesheet" href="${base}${OWN}prose.css" data-vx><script crossorigin src="${base}${OWN}frame.js"></script>`;
    const html =
      format === "html"
        ? (await import("../../forum/markup.ts")).prepareMarkup(text, head)
        : markdownShell(head, { text, allowsHtml: subject.kind === "file" });
    sendHtml(response, html, framePolicy(visit, { ownScripts: format === "html" }));
  }

  #use(forumId: string, path: string): void {
    const { times } = this.#of(forumId);
    if (times.has(path) || times.size >= MAX_WATCHED_ASSETS) return;
    times.set(path, modifiedAt(path));
    this.used.emit(forumId, path);
  }

  #of(forumId: string): { times: Map<string, number | undefined>; revision: number } {
    const seen = this.#seen.get(forumId) ?? { times: new Map(), revision: this.#startedAt };
    this.#seen.set(forumId, seen);
    return seen;
  }
}

function modifiedAt(path: string): number | undefined {
  return statSync(path, { throwIfNoEntry: false })?.mtimeMs;
}

/** The frame renders Markdown itself, which keeps those libraries out of the sentinel. */
function markdownShell(head: string, source: { text: string; allowsHtml: boolean }): string {
  const data = JSON.stringify(source).replaceAll("<", "\\u003c");
  return `<!doctype html><html class="vx"><head>${head}<script type="application/json" id="vx-markdown">${data}</script></head><body></body></html>`;
}
