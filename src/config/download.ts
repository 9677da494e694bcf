import { EnvHttpProxyAgent, fetch } from "undici";
import type { Environment } from "../base/environment.ts";
import { decode, MAX_FILE_BYTES } from "./document.ts";

const TIMEOUT = 10_000;

/** The text at an address, through the caller's proxy. A user and password in the address become basic authentication. */
export async function download(url: string, env: Environment): Promise<string> {
  const dispatcher = new EnvHttpProxyAgent({
    httpProxy: "",
    httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? "",
    noProxy: env.no_proxy ?? env.NO_PROXY ?? "",
    maxResponseSize: MAX_FILE_BYTES,
  });
  const { username, password, origin, pathname, search } = new URL(url);
  const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString("base64");
  try {
    // The defaults can name commands to run, so a redirect must not choose where they come from.
    const response = await fetch(origin + pathname + search, {
      dispatcher,
      redirect: "error",
      headers: { "accept-encoding": "identity", ...(username ? { authorization: `Basic ${login}` } : {}) },
      signal: AbortSignal.timeout(TIMEOUT),
    });
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    return decode(Buffer.from(await response.arrayBuffer()));
  } finally {
    await dispatcher.destroy();
  }
}
