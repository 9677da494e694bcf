import { createHmac, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";

/** Each forum, each forum's frame and each project's muster has a key of its own, which opens nothing else. */
export type Realm = "forum" | "frame" | "muster";

/** A request that has passed the guard. */
export interface Visit {
  realm: Realm;
  id: string;
  /** `http://host:port`, as the browser calls it. */
  origin: string;
  /** The address of the realm's folder, with its last slash. */
  base: string;
  /** What follows the key, decoded. */
  path: string;
}

export function pathOf(secret: string, realm: Realm, id: string): string {
  return `/${realm}/${id}/${keyOf(secret, realm, id)}/`;
}

/** The server's origin, if the request names it. Any other name is a site that has pointed its DNS at this machine. */
export function ownOrigin({ headers }: Pick<IncomingMessage, "headers">, port: number): string | undefined {
  return headers.host === `127.0.0.1:${port}` || headers.host === `localhost:${port}`
    ? `http://${headers.host}`
    : undefined;
}

/** The key is in the path and never in a cookie, since a browser sends a host's cookies to all of its ports. */
export function admit(
  request: Pick<IncomingMessage, "headers" | "method" | "url">,
  { port, secret }: { port: number; secret: string },
): Visit | undefined {
  const origin = ownOrigin(request, port);
  const [, name, id, key, rest] = request.url?.match(/^\/(forum|frame|muster)\/(\w+)\/([\w-]{32})\/([^?]*)/) ?? [];
  if (!origin || !id || !key || rest === undefined) return undefined;
  const realm = name as Realm;
  if (!timingSafeEqual(Buffer.from(key), Buffer.from(keyOf(secret, realm, id)))) return undefined;

  const from = request.headers.origin;
  const onlyReads = (request.method === "GET" || request.method === "HEAD") && !request.headers.upgrade;
  // A sandboxed frame's origin is "null". It may read its own folder, and do nothing else.
  const isAllowed =
    realm === "frame"
      ? onlyReads && (from === undefined || from === "null" || from === origin)
      : from === origin || (onlyReads && from === undefined);
  if (!isAllowed) return undefined;
  try {
    return { realm, id, origin, base: origin + pathOf(secret, realm, id), path: decodeURIComponent(rest) };
  } catch {
    return undefined;
  }
}

/** The app runs only its own files, and speaks only to its own address. */
export function appPolicy({ base }: Visit, frame: string | undefined): string {
  return [
    "default-src 'none'",
    `script-src ${base}app/`,
    `style-src ${base}app/`,
    `img-src ${base}`,
    `connect-src ${base} ${base.replace("http", "ws")}`,
    `frame-src ${frame ?? "'none'"}`,
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join("; ");
}

/** A reviewed page has no origin, even when opened by itself, and loads nothing from outside its folder. */
export function framePolicy({ base, origin }: Visit, { ownScripts }: { ownScripts: boolean }): string {
  return [
    "sandbox allow-scripts allow-forms",
    `default-src ${base} data: blob:`,
    ownScripts ? `script-src ${base} 'unsafe-inline' 'unsafe-eval' blob:` : `script-src ${base}.vx/`,
    `style-src ${base} 'unsafe-inline'`,
    "object-src 'none'",
    "base-uri 'none'",
    "form-action 'none'",
    `frame-ancestors ${origin}`,
  ].join("; ");
}

function keyOf(secret: string, realm: Realm, id: string): string {
  return createHmac("sha256", secret).update(`${realm} ${id}`).digest("base64url").slice(0, 32);
}
