import { describe, expect, test } from "vitest";
import { closePane, findPane, multiplexer, openPane, type Pane } from "../../src/terminal/panes.ts";
import { Herdr } from "../support/herdr.ts";
import { fileWorld, missing, until } from "../support/index.ts";

const world = await fileWorld();
const launch = (cwd: string, script: string, ...args: string[]) => ({
  command: "/bin/sh",
  args: ["-c", `${script}; exec cat`, "sh", ...args],
  cwd,
  env: { GREETING: "a b;" },
});
const shows = (pane: Pane, text: string) =>
  until(async () => (await multiplexer(pane).read(pane)).lines.join("\n").includes(text));

async function tmuxPane() {
  const { id } = await world.tmux.open();
  const server = await world.tmux.command("display-message", "-p", "#{pid}");
  return { ...world.env, TMUX: `${world.tmux.socket},${server},0`, TMUX_PANE: id };
}

describe.skipIf(missing("tmux"))("tmux", () => {
  test("a window opens unfocused, with its title, folder and arguments taken as text", async () => {
    const beside = (await findPane({ pid: process.pid, env: await tmuxPane() })) as Pane;
    const folder = world.folder("a #{pid} b;");
    const title = "#(touch hacked) 題;";
    const opened = await openPane(beside, title, launch(folder.path, 'echo "$PWD|$GREETING|$1|$2"', ";", "$(x);"));
    await shows(opened, `${folder.path}|a b;|;|$(x);`);
    const windows = () => world.tmux.command("list-windows", "-t", beside.id, "-F", "#{window_active} #{window_name}");
    expect(await windows()).toContain(`0 ${title}`);

    await closePane(opened);
    await closePane(opened);
    expect((await windows()).split("\n")).toHaveLength(1);
  });

  test("Enter reaches only its own pane, also in copy mode and with synchronized panes", async () => {
    const beside = (await findPane({ pid: process.pid, env: await tmuxPane() })) as Pane;
    const pane = await openPane(beside, "reader", launch(world.root, 'read line; echo "got $line"'));
    const twin = await world.tmux.command(
      "split-window",
      "-dPF",
      "#{pane_id}",
      "-t",
      pane.id,
      "read line; echo sent; cat",
    );
    await world.tmux.command(
      "set-option",
      "-w",
      "-t",
      pane.id,
      "synchronize-panes",
      "on",
      ";",
      "copy-mode",
      "-t",
      pane.id,
    );
    await multiplexer(pane).paste(pane, "Enter; C-c");
    await multiplexer(pane).pressEnter(pane);
    await shows(pane, "got Enter; C-c");
    expect(await world.tmux.command("capture-pane", "-p", "-t", twin)).toBe("");
  });

  test("a pane of a later server is not taken for the old one with its id", async () => {
    await world.tmux.command("kill-server").catch(() => {});
    await until(() => world.processes().length === 0);
    const env = await tmuxPane();
    const old = (await findPane({ pid: process.pid, env })) as Pane;
    await world.tmux.command("kill-server");
    await until(() => world.processes().length === 0);
    expect(await multiplexer(old).inspect(old)).toBeUndefined();

    const later = await tmuxPane();
    expect(later.TMUX_PANE).toBe(old.id);
    expect(await findPane({ pid: process.pid, env })).toBeUndefined();
    expect(await findPane({ pid: process.pid, env: { ...later, TMUX_PANE: "%99" } })).toBeUndefined();
    await closePane(old);
    await expect(openPane(old, "x", launch("/", "true"))).rejects.toMatchObject({ code: "pane_gone" });
    expect(await findPane({ pid: process.pid, env: later })).toBeDefined();
  });
});

test.skipIf(missing("tmux"))("a herdr pane is closed only while it has the same terminal", async () => {
  const herdr = await Herdr.start(world);
  const env = { HERDR_SOCKET_PATH: herdr.socket, HERDR_PANE_ID: (await herdr.open(world.root)).id };
  const beside = (await findPane({ pid: process.pid, env })) as Pane;
  const opened = await openPane(beside, "vx abc", launch(world.root, 'echo "$GREETING"'));
  await shows(opened, "a b;");

  await closePane({ ...opened, identity: "before the restart" });
  expect(herdr.panes.get(opened.id)?.label).toBe("vx abc");
  await closePane(opened);
  await closePane(opened);
  expect([...herdr.panes.keys()]).toEqual([beside.id]);
  expect(
    await findPane({ pid: process.pid, env: { ...env, HERDR_SOCKET_PATH: `${herdr.socket}.gone` } }),
  ).toBeUndefined();
  expect(herdr.faults).toEqual([]);
});
