// Loaded into vx's own processes during a soak, for the faults that only root could cause for real.
// It is steered by files in SOAK_CONTROL: `full` fills the disk, and `clock` holds the time that has been slept away.
const fs = require("node:fs");
const net = require("node:net");
const { join } = require("node:path");

const control = (name) => join(process.env.SOAK_CONTROL, name);
const program = process.argv[1] ?? "";

function shiftClock() {
  const readShift = () => Number(fs.readFileSync(control("clock"), "utf8"));
  let shift = readShift();
  process.on("SIGCONT", () => {
    shift = readShift();
  });
  const now = Date.now;
  Date.now = () => now() + shift;
  globalThis.Date = new Proxy(Date, {
    construct: (Real, args) => new Real(...(args.length > 0 ? args : [Date.now()])),
  });
}

function fillDisk() {
  const isOnDisk = (file) =>
    typeof file === "number" ? fs.fstatSync(file).isFile() : String(file).startsWith(process.env.VX_HOME);
  const guard = (owner, name, fail) => {
    const real = owner[name];
    owner[name] = (...args) =>
      fs.existsSync(control("full")) && isOnDisk(args[0])
        ? fail(Object.assign(new Error("ENOSPC: no space left on device, write"), { code: "ENOSPC" }), args)
        : real(...args);
  };
  for (const name of ["writeSync", "writeFileSync", "appendFileSync"]) {
    guard(fs, name, (error) => {
      throw error;
    });
  }
  for (const name of ["write", "writeFile", "appendFile"])
    guard(fs, name, (error, args) => process.nextTick(args.at(-1), error));
  for (const name of ["writeFile", "appendFile"]) guard(fs.promises, name, (error) => Promise.reject(error));
}

function dropConnectionsOnSignal() {
  const sockets = new Set();
  const connect = net.Socket.prototype.connect;
  net.Socket.prototype.connect = function (...args) {
    sockets.add(this.once("close", () => sockets.delete(this)));
    return connect.apply(this, args);
  };
  // Harmless to a process that is still starting, unlike SIGUSR2.
  process.on("SIGWINCH", () => {
    for (const socket of sockets) if (socket.remotePort) socket.destroy();
  });
}

if (/\/(vx|sentinel\.cjs)$/.test(program)) shiftClock();
if (program.endsWith("/sentinel.cjs")) {
  fillDisk();
  dropConnectionsOnSignal();
  require("node:module").syncBuiltinESMExports();
}
