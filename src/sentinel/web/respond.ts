import { createReadStream } from "node:fs";
import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import { lookup } from "mrmime";
import { resolveInside } from "../../forum/source.ts";

/** On every response, unless it has a policy of its own. */
export const SAFE_HEADERS = {
  "content-security-policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "x-dns-prefetch-control": "off",
  "cache-control": "no-store",
};

export function sendText(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(`${text}\n`);
}

export function sendHtml(response: ServerResponse, html: string, policy: string): void {
  response.writeHead(200, { "content-type": "text/html; charset=utf-8", "content-security-policy": policy }).end(html);
}

export function sendJson(response: ServerResponse, status: number, value: unknown): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
}

export function redirect(response: ServerResponse, location: string): void {
  response.writeHead(303, { location }).end();
}

/** Sends a file of a known media type from inside a real folder. Anything else is not found. */
export async function sendFile(
  response: ServerResponse,
  folder: string,
  name: string,
  headers: OutgoingHttpHeaders = {},
): Promise<void> {
  const path = resolveInside(folder, name);
  const type = path && (/\.ico$/i.test(path) ? "image/x-icon" : lookup(path));
  if (!path || !type) return sendText(response, 404, "Not found.");
  response.writeHead(200, { "content-type": type.startsWith("text/") ? `${type}; charset=utf-8` : type, ...headers });
  // A browser drops requests as it pleases.
  await pipeline(createReadStream(path), response).catch(() => undefined);
}
