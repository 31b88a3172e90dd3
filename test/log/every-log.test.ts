import { openLocalLog } from "../../src/log/local/local-log.js";
import { MemoryLog } from "../../src/log/memory/memory-log.js";
import { TINY, useFolders } from "./folders.js";
import { describeLog } from "./log-suite.js";

const newFolder = useFolders();

describeLog("the log in memory", async () => new MemoryLog());
describeLog("the local log", () => openLocalLog(newFolder(), "write"));
describeLog("the local log, with frequent checkpoints", () => openLocalLog(newFolder(), "write", TINY));
