// Runs the customers example with no broker, and prints one customer's history.
import { spawnSync } from "node:child_process";

const TOPOLOGY = "topologies/customers/topology.yaml";
const COLUMNS = "id,city,plan,sys_valid_from,sys_valid_until,sys_is_deleted";

function cupel(...args) {
  console.log(`\n$ cupel ${args.join(" ")}`);
  const { status } = spawnSync(process.execPath, ["dist/cli/main.js", ...args], { stdio: "inherit" });
  if (status !== 0) {
    process.exit(status ?? 1);
  }
}

cupel("run", TOPOLOGY, "--once");
cupel("table", TOPOLOGY, "customers.silver", "--key", "1", "--columns", COLUMNS);
