import { once } from "node:events";
import { createServer } from "node:https";
import { describe, expect, onTestFinished, test } from "vitest";
import { fileWorld, missing, say, testWorld } from "../support/index.ts";

const world = await fileWorld({ harnesses: ["claude"] });

test("a project's .vx counts only once it is trusted, and a change applies with no restart", async () => {
  const files = { ".vx/config.yaml": "# ours\nmaxSoldiers: 3 # few\n", ".vx/roles/dba.md": "Mind the locks." };
  const project = await world.project({ files });
  expect(await project.json("config", "get", "maxSoldiers")).toMatchObject({
    value: 16,
    warnings: [expect.stringContaining("vx init")],
  });
  expect((await project.vx("dispatch", "x", "--role", "dba", "--json")).errorCode).toBe("unknown_role");
  expect((await project.vx("config", "set", "maxSoldiers", "4", "--json")).errorCode).toBe("not_initialised");

  await project.json("init", "--yes", "--commander", "claude");
  await project.json("config", "set", "maxSoldiers", "4");
  await project.json("config", "set", "--global", "maxSoldiers", "9");
  expect(project.read(".vx/config.yaml")).toContain("# ours\nmaxSoldiers: 4 # few\n");
  expect((await project.vx("config", "explain", "maxSoldiers")).stdout).toMatch(
    /^maxSoldiers: 4 +\(project, .*config\.yaml:2\)\n +overrides 9 +\(global, .*\n +overrides 16 +\(built-in\)\n$/,
  );

  project.write({ ".vx/config.yaml": "ponytail: off\nmaxSoldier: 4\n" });
  const refused = await project.vx("dispatch", "x");
  expect([refused.code, refused.stderr]).toEqual([
    1,
    expect.stringMatching(/config\.yaml:2.*\nDid you mean "maxSoldiers"\?/),
  ]);
});

describe.skipIf(missing("openssl"))("an organisation's defaults", () => {
  test("never delay a dispatch, lie under the person's files, and outlast their server", async () => {
    const own = await testWorld({ harnesses: ["claude"] });
    const folder = own.folder("tls");
    folder.write({ conf: "[req]\ndistinguished_name=d\nx509_extensions=x\n[d]\n[x]\nsubjectAltName=IP:127.0.0.1\n" });
    await folder.run(
      "openssl",
      "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -config conf -keyout key -out cert".split(" "),
    );
    own.env.NODE_EXTRA_CA_CERTS = `${folder.path}/cert`;
    const server = createServer({ key: folder.read("key"), cert: folder.read("cert") }).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close().closeAllConnections());
    await once(server, "listening");
    const address = `https://127.0.0.1:${server.address().port}/vx.yaml`;
    own.folder(own.home).write({ ".config/vx/config.yaml": `organisation: ${address}?token=hush\nponytail: lite\n` });
    const project = await own.project();

    const asked = once(server, "request");
    const script = own.model.script([say("Seen.")]);
    await project.json("dispatch", script.marker, "--role", "explorer");
    const [request, unanswered] = await asked;
    expect(request.url).toBe("/vx.yaml?token=hush");
    let reply = "maxSoldiers: 5\nponytail: ultra\n";
    server.on("request", (_request, response) => response.end(reply));
    unanswered.end(reply);
    const { value } = await project.json("config", "get", "--refresh");
    expect(value).toMatchObject({ maxSoldiers: 5, ponytail: "lite", organisation: address });

    reply = "<html>Sign in</html>";
    await project.json("config", "get", "--refresh");
    await project.json("sentinel", "stop");
    expect(await project.json("config", "get", "maxSoldiers")).toMatchObject({
      value: 5,
      layer: "organisation",
      warnings: [expect.stringContaining("were not updated")],
    });
    expect((await own.run("grep", ["-rlI", "hush", own.vxHome])).stdout).toBe("");
  });
});
