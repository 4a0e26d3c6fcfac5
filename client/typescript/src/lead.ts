// A lead in TypeScript. docs/guides/typescript.md walks through it.
import { parseArgs } from "node:util";
import type { InterpreterClient } from "../generated/planlang_proto/v1/Interpreter.js";
import { call, connect, explain } from "./connection.js";
import { chatModel } from "./model.js";
import { writePlan } from "./plan.js";
import { follow, resultOf, statusName, submit } from "./run.js";
import { tell } from "./terminal.js";
import { upload } from "./work.js";

const USAGE = "usage: FOLDER [--job TEXT] [--budget N], or --run RUN [--approve]";
const AUDIT =
  "Find the bugs in this code. Have `scan` read every file, merge the findings with `dedupe`, have `check` judge " +
  "them, and set `result` to `report(...)` of those that survive.";
const EXIT_CODES: Record<string, number> = { completed: 0, refused: 1, partial: 3, held: 4, paused: 4 };

async function main(): Promise<number> {
  const { values: options, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      job: { type: "string", default: AUDIT },
      budget: { type: "string", default: "" },
      run: { type: "string" },
      approve: { type: "boolean" },
      help: { type: "boolean" },
    },
  });
  if (options.help) {
    console.log(USAGE);
    return 0;
  }
  if (positionals.length !== (options.run ? 0 : 1) || (options.approve && !options.run)) throw new Error(USAGE);
  const planlang = connect(setting("PLANLANG_SERVER"), process.env.PLANLANG_TOKEN, process.env.PLANLANG_CA_FILE);

  const runId = options.run || (await start(planlang, positionals[0]!, options.job, options.budget));
  // This takes an operator's token. With a planner's it fails, which is the point of giving a lead one.
  if (options.approve) await call((done) => planlang.Approve({ runId }, done));
  const run = await follow(planlang, runId);

  const status = statusName(run.status);
  if (status === "completed" || status === "partial") console.log(await resultOf(planlang, runId));
  tell(`Run ${run.id} ${status}: spent ${run.usage?.spent} ${run.settings?.unit}. ${run.message}`);
  if (status === "held") tell(`An operator can start it with \`planlang approve\`. To follow it: --run ${run.id}`);
  return EXIT_CODES[status] ?? 5;
}

async function start(planlang: InterpreterClient, folder: string, job: string, budget: string): Promise<string> {
  const model = chatModel(setting("LEAD_BASE_URL"), setting("LEAD_MODEL"), process.env.LEAD_API_KEY);
  const order = { job, budget, workId: await upload(planlang, folder) };
  const runId = await submit(planlang, { ...order, plan: await writePlan(planlang, model, order) });
  tell(`Submitted as run ${runId}.`);
  return runId;
}

function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set`);
  return value;
}

process.exitCode = await main().catch((error) => {
  tell(`error: ${explain(error)}`);
  return 2;
});
