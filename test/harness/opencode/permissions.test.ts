import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { MCPMock } from "@copilotkit/aimock";
import { describe, expect, onTestFinished, test } from "vitest";
import { hold, read, type Step, shell, tool, write } from "../../support/index.ts";
import { camp, driver, SCOUT, start, world } from "./rig.ts";

describe("the policy", () => {
  test("holds a mission's file tools to its camp, links included, and refuses a push however it is written", async () => {
    const [outside, shared, own] = [world.folder("outside"), world.folder("shared"), await world.project()];
    outside.write({ "secret.txt": "hidden words" });
    shared.write({ "skill.md": "open words" });
    symlinkSync(outside.path, join(own.path, "link"));
    await own.commit();
    await driver.warm?.({ env: world.env, directory: own.path });
    symlinkSync(outside.path, join(own.path, "untracked"));
    await outside.git("init", "-q", "--bare", "remote");
    await own.git("remote", "add", "origin", join(outside.path, "remote"));
    const refused = [
      ...[outside.path, "../outside", "link", "untracked", shared.path].map((folder) =>
        write(`${folder}/new.txt`, "x"),
      ),
      ...[outside.path, "link"].map((folder) => read(`${folder}/secret.txt`)),
      ...["git push origin main", "A=1 git  push origin main", "git -C . push origin main"].map((command) =>
        shell(command),
      ),
    ];
    refused.push(tool("opencode_worktree_remove", { directory: own.path, force: true }));
    const allowed = [
      read(join(shared.path, "skill.md")),
      write("inside.txt", "x"),
      shell("git commit -q --allow-empty -m 'Explain push'"),
    ];

    const run = await start([...refused, ...allowed], {
      camp: { path: own.path },
      readable: [shared.path],
    });
    await run.next("ended");

    const last = run.script.requests.at(-1);
    expect([outside.has("new.txt"), shared.has("new.txt"), own.has("inside.txt")]).toEqual([false, false, true]);
    expect(last?.results.slice(0, refused.length)).toEqual(refused.map(() => expect.stringMatching(/denied|may not/i)));
    expect(last?.results.join()).not.toContain("hidden words");
    expect(last?.results.join()).toContain("open words");
    expect(last?.tools.toSorted()).toEqual([
      "edit",
      "glob",
      "grep",
      "opencode_worktree_remove",
      "question",
      "read",
      "shell",
      "skill",
      "subagent",
      "write",
    ]);
    expect(await own.git("log", "-1", "--format=%s")).toBe("Explain push");
    expect(await own.git("ls-remote", "origin")).toBe("");
    expect(run.all("asked")).toEqual([]);
  });

  test("gives the person's MCP tools to a mission, and not to a scout", async () => {
    const server = new MCPMock()
      .addTool({ name: "lookup", inputSchema: { type: "object" } })
      .onToolCall("lookup", () => "found it");
    const url = await server.start();
    onTestFinished(() => void server.stop());
    const config = { mcp: { servers: { "my.docs": { type: "remote", url } } } };
    const own = await world.project({ files: { "opencode.json": JSON.stringify(config) } });
    const place = { camp: { path: own.path } };
    // OpenCode connects to the server in the background, and offers its tools from some later step on.
    const lookUp: Step = ({ tools }) => {
      if (tools.includes("my_docs_lookup")) return tool("my_docs_lookup", {});
      mission.script.add(lookUp);
      return read("opencode.json");
    };
    const gate = hold();
    const mission = await start([gate, lookUp], place);
    gate.release();
    await mission.script.request("found it");

    const scout = await start([tool("my_docs_lookup", {})], { ...place, policy: SCOUT });

    expect((await scout.script.request(1)).latest).not.toContain("found it");
  });

  test("keeps what the person's own configuration forbids by name", async () => {
    const permissions = [{ action: "shell", resource: "touch banned*", effect: "deny" }];
    const own = await world.project({ files: { "opencode.json": JSON.stringify({ permissions }) } });

    const run = await start([shell("touch banned"), shell("touch fine")], {
      camp: { path: own.path },
    });
    await run.next("ended");

    expect([own.has("banned"), own.has("fine")]).toEqual([false, true]);
  });

  test("leaves a scout only the tools that read", async () => {
    const run = await start([write("scout.txt", "x"), shell("touch scout.txt"), read("README.md")], { policy: SCOUT });
    await run.next("ended");

    expect(camp.has("scout.txt")).toBe(false);
    expect(await run.script.request(3)).toMatchObject({
      tools: ["glob", "grep", "question", "read", "skill"],
      latest: expect.stringContaining("Example"),
    });
  });
});
