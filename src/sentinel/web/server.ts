import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync, realpathSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
import { WebSocketServer } from "ws";
import { isVxError, toProblem } from "../../base/error.ts";
import { packagePath } from "../../base/installation.ts";
import { checkImageSize } from "../../base/note-limits.ts";
import { saveImage } from "../../forum/images.ts";
import type { Origin } from "../../project/environments.ts";
import { GONE } from "../../protocol/pages.ts";
import type { PageAddress } from "../../protocol/web.ts";
import { unlessMissing } from "../../store/files.ts";
import type { Invoke } from "../call.ts";
import type { Services } from "../services.ts";
import { Channel } from "./channel.ts";
import { Frames } from "./frames.ts";
import { admit, appPolicy, ownOrigin, pathOf, type Visit } from "./guard.ts";
import { redirect, SAFE_HEADERS, sendFile, sendHtml, sendJson, sendText } from "./respond.ts";
import { openWork, projectOfWork } from "./subjects.ts";

const TICKET_LIFE = 2 * 60_000;
const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
const REFUSAL = "This address is not valid, or no longer. Run `vx muster` or `vx forum <file>` for a new one.";

interface Deps {
  services: Services;
  invoke: Invoke;
  musterOrigin(projectId: string): Origin | undefined;
  /** A page has connected. */
  used(): void;
}

export class WebServer {
  port = 0;
  secret = "";
  readonly #deps: Deps;
  readonly #frames: Frames;
  readonly #assets = realpathSync.native(packagePath("dist", "web"));
  readonly #tickets = new Map<string, { path: string; until: number }>();
  readonly #sockets = new WebSocketServer({ noServer: true, maxPayload: MAX_MESSAGE_BYTES });
  readonly #http = createServer((request, response) => void this.#request(request, response));

  constructor(deps: Deps) {
    this.#deps = deps;
    this.#frames = new Frames(deps.services, this.#assets);
    this.#http.on("upgrade", (request, socket, head) => void this.#upgrade(request, socket, head));
  }

  get busy(): boolean {
    return this.#sockets.clients.size > 0;
  }

  /** If another program has taken the old port, open pages have been showing it their keys, so the secret changes too. */
  async listen(earlier: { port: number; secret: string } | undefined): Promise<void> {
    const bind = (port: number): Promise<unknown> => once(this.#http.listen(port, "127.0.0.1"), "listening");
    const kept =
      earlier &&
      (await bind(earlier.port).then(
        () => earlier,
        () => undefined,
      ));
    if (!kept) await bind(0);
    this.port = (this.#http.address() as AddressInfo).port;
    this.secret = kept ? kept.secret : randomBytes(32).toString("hex");
  }

  address(page: "forum" | "muster", id: string): PageAddress {
    for (const [key, { until }] of this.#tickets) if (until < Date.now()) this.#tickets.delete(key);
    const path = pathOf(this.secret, page, id);
    const ticket = `/open/${randomBytes(24).toString("base64url")}`;
    this.#tickets.set(ticket, { path, until: Date.now() + TICKET_LIFE });
    const origin = `http://127.0.0.1:${this.port}`;
    return { url: origin + path, ticket: origin + ticket };
  }

  async #request(request: IncomingMessage, response: ServerResponse): Promise<void> {
    for (const [name, value] of Object.entries(SAFE_HEADERS)) response.setHeader(name, value);
    const ticket = ownOrigin(request, this.port) && this.#tickets.get(request.url ?? "");
    if (ticket && this.#tickets.delete(request.url ?? "") && ticket.until > Date.now())
      return redirect(response, ticket.path);
    const visit = admit(request, this);
    if (!visit) return sendText(response, 403, REFUSAL);
    try {
      await (visit.realm === "frame" ? this.#frames.serve(visit, response) : this.#page(visit, request, response));
    } catch (error) {
      if (!isVxError(error)) this.#deps.services.log.problem("A page could not be served", error);
      if (response.headersSent) response.destroy();
      else sendJson(response, isVxError(error, "too_large") ? 413 : 400, { error: toProblem(error) });
    }
  }

  async #page(visit: Visit, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { services } = this.#deps;
    const { realm, id, path } = visit;
    const [, folder, name = ""] = path.match(/^(\w+)\/(.*)$/s) ?? [];
    if (realm === "forum" && !services.forums.find(id)) return sendText(response, 404, REFUSAL);
    const images = realm === "forum" && folder === "images" && services.forums.imageFolder(id);
    if (images && request.method === "POST")
      return sendJson(response, 200, { name: await saveImage(images, await readImage(request)) });
    if (request.method !== "GET" && request.method !== "HEAD") return sendText(response, 405, "Not allowed.");
    if (images) return sendFile(response, unlessMissing(() => realpathSync.native(images)) ?? images, name);
    if (folder === "app") return sendFile(response, this.#assets, name);
    if (realm === "muster" && folder === "review" && projectOfWork(services, name) === id) {
      const origin = this.#deps.musterOrigin(id);
      if (origin) return redirect(response, pathOf(this.secret, "forum", openWork(services, name, origin).id));
    }
    if (path !== "") return sendText(response, 404, "Not found.");
    const frame = realm === "forum" ? visit.origin + pathOf(this.secret, "frame", id) : undefined;
    response.setHeader("cross-origin-opener-policy", "same-origin");
    sendHtml(response, readFileSync(`${this.#assets}/index.html`, "utf8"), appPolicy(visit, frame));
  }

  async #upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    const { services, used } = this.#deps;
    socket.on("error", () => undefined);
    const visit = admit(request, this);
    if (visit?.path !== "socket") return void socket.end("HTTP/1.1 403 Forbidden\r\nconnection: close\r\n\r\n");
    const serve = await this.#pageServer(visit);
    this.#sockets.handleUpgrade(request, socket, head, (webSocket) => {
      try {
        serve(new Channel(webSocket, services.log));
        used();
      } catch (error) {
        if (!isVxError(error)) services.log.problem("A page could not connect", error);
        webSocket.close(isVxError(error) ? GONE : undefined);
      }
    });
  }

  /** Loaded only now, since the port is opened again at each start whether or not a page comes. */
  async #pageServer({ realm, id }: Visit): Promise<(channel: Channel<unknown>) => void> {
    const { services, invoke, musterOrigin } = this.#deps;
    if (realm === "muster") {
      const { serveMuster } = await import("./muster-page.ts");
      return (channel) => serveMuster(services, channel, { projectId: id, invoke, musterOrigin });
    }
    const { serveForum } = await import("./forum-page.ts");
    return (channel) =>
      serveForum(services, channel, { id, frame: pathOf(this.secret, "frame", id), frames: this.#frames });
  }
}

async function readImage(request: IncomingMessage): Promise<Buffer> {
  checkImageSize(Number(request.headers["content-length"]));
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    length += chunk.length;
    checkImageSize(length);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
