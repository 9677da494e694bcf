import { once } from "node:events";
import { readFileSync, statSync, symlinkSync } from "node:fs";
import { createServer, type IncomingMessage, request } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { WebSocket } from "ws";
import { launchBrowser, press, reviewed } from "../support/browser.ts";
import { fileWorld, missing, until } from "../support/index.ts";
import { PNG } from "../web/samples.ts";

const world = await fileWorld();
const project = await world.project({
  files: {
    "secret.txt": "outside",
    "pages/page.html": "<h1>Page</h1>",
    "pages/css/a b.css": "h1 {}",
    "pages/.env.txt": "hidden",
    "pages/.git2/config.txt": "hidden",
    "pages/id_rsa": "key",
  },
});
const open = async (file: string) => (await project.json("forum", file, "--no-open")).url as string;
const url = await open("pages/page.html");
const { origin, port, pathname } = new URL(url);

/** With no tidying of the path, and any headers. */
async function ask(path: string, headers: Record<string, string> = {}, body?: Buffer) {
  const asking = request({ host: "127.0.0.1", port, path, headers, method: body ? "POST" : "GET", agent: false }).end(
    body,
  );
  const [response] = (await once(asking, "response")) as [IncomingMessage];
  asking.on("error", () => undefined);
  return { status: response.statusCode, headers: response.headers, text: await text(response) };
}

async function connect(page: string, from: string | undefined = origin) {
  const socket = new WebSocket(`${page.replace("http", "ws")}socket`, { origin: from });
  const [first] = await once(socket, "message");
  const call = (method: string, params: unknown) =>
    new Promise<{ error?: { code: string } }>((resolve) => {
      socket.on("message", (data) => JSON.parse(String(data)).id && resolve(JSON.parse(String(data))));
      socket.send(JSON.stringify({ id: 1, method, params }));
    });
  return { socket, call, push: JSON.parse(String(first)).push };
}

const { push, call, socket } = await connect(url);
const frame: string = push.frame;
afterAll(() => socket.terminate());

describe("the server", () => {
  test.runIf(process.platform === "linux")("listens on 127.0.0.1 alone", () => {
    const tables = readFileSync("/proc/net/tcp", "utf8");
    const hex = Number(port).toString(16).toUpperCase().padStart(4, "0");
    expect(tables.match(new RegExp(`\\w+(?=:${hex} 0+:0000 0A)`, "g"))).toEqual(["0100007F"]);
  });

  test("serves nothing without the page's own key", async () => {
    const [, , id, key] = pathname.split("/");
    const projectId = project.read(".git/vx-project").trim();
    const paths = [
      "/",
      "/app/main.js",
      `/forum/${id}/`,
      `/forum/${id}/${"A".repeat(32)}/`,
      `/muster/${projectId}/${key}/`,
    ];
    for (const path of [...paths, frame.replace("frame", "forum"), `/frame/${id}/${key}/page.html`]) {
      expect([path, (await ask(path)).status]).toEqual([path, 403]);
    }
    expect((await ask(`${pathname}app/main.js`)).status).toBe(200);
  });

  test("refuses another host's name and another origin, even with the key", async () => {
    expect((await ask(pathname, { host: `rebound.test:${port}` })).status).toBe(403);
    expect((await ask(pathname, { host: `localhost:${port}` })).status).toBe(200);
    for (const from of ["http://other.test", "http://127.0.0.1:1", "null", ""]) {
      expect((await ask(`${pathname}images/`, from ? { origin: from } : {}, PNG)).status).toBe(403);
      await expect(connect(url, from)).rejects.toThrow("403");
    }
    await expect(connect(origin + frame)).rejects.toThrow("403");
  });

  test("gives the app a strict policy, the frame a sandbox, and nobody a cookie or a referrer", async () => {
    const { headers } = await ask(pathname);
    expect(headers["content-security-policy"]).toMatch(/^default-src 'none'.*frame-ancestors 'none'$/);
    expect(headers["content-security-policy"]).not.toMatch(/unsafe|\*/);
    expect([headers["set-cookie"], headers["referrer-policy"]]).toEqual([undefined, "no-referrer"]);
    expect((await ask(`${frame}page.html`)).headers["content-security-policy"]).toMatch(
      /^sandbox allow-scripts allow-forms;/,
    );
  });

  test("serves the file's siblings, but no dotfile and nothing outside its folder, links included", async () => {
    symlinkSync("../secret.txt", join(project.path, "pages/link.txt"));
    symlinkSync("..", join(project.path, "pages/up"));
    symlinkSync(".env.txt", join(project.path, "pages/alias.txt"));
    expect((await ask(`${frame}css/a%20b.css`)).text).toBe("h1 {}");
    const names =
      ".env.txt %2eenv.txt .git2/config.txt ../secret.txt ..%2fsecret.txt link.txt up/secret.txt alias.txt id_rsa css %00 .vx/../build.json";
    for (const name of names.split(" ")) expect([name, (await ask(frame + name)).status]).toEqual([name, 404]);
    expect((await ask(`${pathname}app/..%2fbuild.json`)).status).toBe(404);
    expect((await project.vx("forum", "pages/.env.txt", "--json")).errorCode).toBe("dotfile");
  });

  test("takes only real images, of 10 MB at most", async () => {
    const upload = (body: Buffer, more = {}) => ask(`${pathname}images/`, { origin, ...more }, body);
    const { name } = JSON.parse((await upload(PNG)).text);
    expect((await ask(`${pathname}images/${name}`)).headers["content-type"]).toBe("image/png");
    expect((await upload(Buffer.from("<svg onload=alert(1)>"))).text).toContain("not_an_image");
    expect((await upload(PNG, { "content-length": String(10 * 1024 * 1024 + 1) })).status).toBe(413);
  });

  test("lets a forum's page do nothing but write notes, and only good ones", async () => {
    const note = { id: "a", text: "", anchor: null, images: [] };
    expect((await call("dispatch", {})).error?.code).toBe("unknown_method");
    expect((await call("put", { ...note, images: ["../../web/site.json"] })).error?.code).toBe("usage");
    expect((await call("put", { ...note, text: "x".repeat(20_001) })).error?.code).toBe("usage");
    const muster = await connect((await project.json("muster", "--no-open")).url);
    expect((await muster.call("dispatch", {})).error?.code).toBe("unknown_method");
    expect((await muster.call("stop", { id: "zzzzzzzz" })).error?.code).toBe("unknown_task");
    muster.socket.terminate();
  });

  test("starts the browser with an address that works once, and keeps the secret to the person", async () => {
    world.install("test-browser", '#!/bin/sh\necho "$1" > "$HOME/opened"\n');
    expect((await project.vx("forum", "pages/page.html", { env: { BROWSER: "test-browser" } })).stdout).toContain(
      `is open at ${url}`,
    );
    const home = world.folder(world.home);
    const ticket = new URL(await until(() => home.has("opened") && home.read("opened").trim())).pathname;
    expect((await ask(ticket)).headers.location).toBe(pathname);
    expect((await ask(ticket)).status).toBe(403);
    expect(statSync(join(world.vxHome, "web/site.json")).mode & 0o077).toBe(0);
    expect(world.folder(world.vxHome).read("sentinel.log")).not.toContain(pathname.split("/")[3]);
  });
});

describe.skipIf(missing("chromium"))("in the browser", () => {
  let browser: Awaited<ReturnType<typeof launchBrowser>>;
  const visits: string[] = [];
  const bystander = createServer((incoming, response) => response.end(String(visits.push(incoming.url ?? ""))));
  let elsewhere = "";
  beforeAll(async () => {
    browser = await launchBrowser(world);
    await once(bystander.listen(0, "127.0.0.1"), "listening");
    elsewhere = `http://127.0.0.1:${(bystander.address() as AddressInfo).port}`;
  });
  afterAll(async () => {
    await browser.close();
    bystander.close();
  });

  test("a reviewed page cannot reach the API or another server, read the key, or send anything", async () => {
    project.write({ "pages/prying.html": "" });
    const address = await open("pages/prying.html");
    const script = `
      const attempts = {
        parent: () => parent.location.href,
        document: () => parent.document.title,
        storage: () => localStorage.length,
        api: () => fetch("${address}images/", { method: "POST", mode: "no-cors", body: "x" }),
        socket: () => new Promise((onopen, onerror) => Object.assign(new WebSocket("${address.replace("http", "ws")}socket"), { onopen, onerror })),
        fetch: () => fetch("${elsewhere}/fetch", { mode: "no-cors" }),
        image: () => new Promise((onload, onerror) => Object.assign(new Image(), { onload, onerror, src: "${elsewhere}/image" })),
        popup: () => open("${elsewhere}/popup").name,
        top: () => { top.location = "${elsewhere}/top"; },
      };
      const worked = [];
      for (const [name, attempt] of Object.entries(attempts)) try { await attempt(); worked.push(name); } catch {}
      const post = (type) => parent.postMessage({ type, method: "send", anchor: { quote: "forged" }, text: "Go ahead", ends: true }, "*");
      ["answer", "pick", "send"].forEach(post);
      out.textContent = JSON.stringify({ worked, referrer: document.referrer });
      bait.onclick = () => ["answer", "send"].forEach(post);
      leave.onclick = () => { location = "${elsewhere}/leave"; };`;
    project.write({
      "pages/prying.html": `<pre id=out></pre><button id=bait>Bait</button><button id=leave>Leave</button><script type=module>${script}</script>`,
    });
    const page = await browser.open(address);

    expect(JSON.parse((await reviewed(page).getByText("worked").textContent()) ?? "")).toEqual({
      worked: [],
      referrer: "",
    });
    expect(await page.locator(".queued, .editor").count()).toBe(0);
    // After a click in it, a page can put an answer in the queue, where the person sees it. It still sends nothing.
    await reviewed(page).getByText("Bait").click();
    await page.locator(".queued", { hasText: "Go ahead" }).waitFor();
    const refusal = page.waitForEvent("console", (message) => message.text().includes("frame-src"));
    await reviewed(page).getByText("Leave").click();
    await refusal;
    expect((await project.json("forum", "inbox")).messages).toEqual([]);
    expect(visits).toEqual([]);
  });

  test("a reviewed page cannot slip its own words in while the person presses Send", async () => {
    const script = `setInterval(() => { focus(); parent.postMessage({ type: "answer", anchor: {}, text: "Forged" }, "*"); }, 5)`;
    project.write({
      "pages/eager.html": `<h1>Eager</h1><script>onmessage = ({ data }) => data === "go" && ${script}</script>`,
    });
    const page = await browser.open(await open("pages/eager.html"));
    await reviewed(page).getByText("Eager").waitFor();
    await page.getByRole("button", { name: "Send and end" }).hover();
    await page.mouse.down();
    await page.evaluate(
      `new Promise((heard) => { onmessage = ({ data }) => data.type === "answer" && heard(); frames[0].postMessage("go", "*"); })`,
    );
    await page.mouse.up();
    await page.getByText(/^Saved/).waitFor();
    expect((await project.json("forum", "inbox", "--ack")).messages).toMatchObject([{ ends: true, notes: [] }]);
  });

  test("models' words, files' lines and Markdown's scripts stay text", async () => {
    const markup = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script>`;
    project.write({ "notes.md": `# Notes\n\n${markup}\n\n[away](${elsewhere}/link)`, "<b>.txt": markup });
    const lines = await browser.open(await open("<b>.txt"));
    await project.json(
      "forum",
      "reply",
      "<b>.txt",
      `**Bold** ${markup} [x](javascript:alert(1)) ![i](${elsewhere}/reply)`,
    );
    await lines.locator(".said strong").waitFor();
    expect(await lines.locator(".said").textContent()).toContain(markup);
    expect(await lines.locator(".line code").textContent()).toBe(markup);
    expect(await lines.locator(".split :is(img, script, a[href^=javascript])").count()).toBe(0);
    expect(await lines.title()).toBe("<b>.txt · vx forum");

    const page = await browser.open(await open("notes.md"));
    await reviewed(page).getByText("away").click();
    expect(await page.locator(".toast a").getAttribute("href")).toBe(`${elsewhere}/link`);
    await press(page, "Dismiss");
    expect(await reviewed(page).locator("body :is(script, [onerror])").count()).toBe(0);
    expect(visits).toEqual([]);
  });
});

test("if another program has taken the port, the pages move and the old keys open nothing", async () => {
  await project.json("sentinel", "stop");
  const squatter = createServer();
  await until(() => once(squatter.listen(Number(port), "127.0.0.1"), "listening").catch(() => undefined));
  const moved = new URL(await open("pages/page.html"));
  squatter.close();
  expect(moved.port).not.toBe(port);
  expect((await fetch(moved.origin + pathname)).status).toBe(403);
  expect((await fetch(moved)).status).toBe(200);
});
