// For `node --import`. Kills the process just before its Nth step on the disk or the network, where N is KILL_AT.
import files from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";
import { Socket } from "node:net";

let stepsLeft = Number(process.env.KILL_AT);

for (const [owner, name] of [
  [files, "open"],
  [files, "rm"],
  [files, "readdir"],
  [Socket.prototype, "write"],
]) {
  const step = owner[name];
  owner[name] = function (...args) {
    if (--stepsLeft === 0) {
      process.kill(process.pid, "SIGKILL");
    }
    return step.apply(this, args);
  };
}
syncBuiltinESMExports();
