import { describe } from "vitest";
import { canHideWorker } from "../../support/hidden-worker.ts";
import { conform } from "../suite.ts";

describe.runIf(canHideWorker)("with a worker in another process", () => conform("opencode", { overPipe: true }));
