import { describeLog } from "../../log/log-suite.js";
import { connect } from "./harness.js";

describeLog("Kafka", () => connect());
