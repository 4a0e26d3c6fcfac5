// Step 2: have the model write a plan, and repair it until planlang accepts it. The model never sees the work.
import type { DescribeResponse__Output } from "../generated/planlang_proto/v1/DescribeResponse.js";
import type { EstimateResponse__Output } from "../generated/planlang_proto/v1/EstimateResponse.js";
import type { InterpreterClient } from "../generated/planlang_proto/v1/Interpreter.js";
import type { Order } from "../generated/planlang_proto/v1/Order.js";
import type { ScoutResponse__Output } from "../generated/planlang_proto/v1/ScoutResponse.js";
import { call, reconnecting } from "./connection.js";
import type { Message, Model } from "./model.js";
import { tell } from "./terminal.js";

const MAX_REPAIRS = 2;
const ROLE = "You lead a team of model workers. Write a short program, the plan, that has them do the job.";
const FORM = "Reply with the whole plan, in one ```python block.";

export async function writePlan(planlang: InterpreterClient, model: Model, order: Order): Promise<string> {
  const { languageSheet } = await call<DescribeResponse__Output>((done) =>
    planlang.Describe({ workKind: "WORK_KIND_FILES" }, done),
  );
  const { factSheet } = await call<ScoutResponse__Output>((done) =>
    planlang.Scout({ workId: order.workId, budget: order.budget }, done),
  );
  const messages: Message[] = [
    { role: "system", content: `${ROLE}\n\n${languageSheet}` },
    { role: "user", content: `# The job\n\n${order.job}\n\n# Facts\n\n${factSheet}\n\n${FORM}` },
  ];

  for (let repairs = 0; repairs <= MAX_REPAIRS; repairs++) {
    const reply = await model(messages);
    const plan = [...reply.matchAll(/^```\w*\r?\n(.*?)^```/gms)].at(-1)?.[1] ?? reply;
    // Estimate checks the plan and rehearses it. It is free, and makes no run.
    const { verdict, message, quote, unit } = await reconnecting(() =>
      call<EstimateResponse__Output>((done) => planlang.Estimate({ order: { ...order, plan } }, done)),
    );
    if (verdict !== "RUN_STATUS_REFUSED" && quote?.estimate?.agents) {
      tell(`${plan}\nExpected: ${quote.estimate.agents} workers, ${quote.estimate.expected} ${unit}.`);
      return plan;
    }
    const diagnostics = (quote?.diagnostics ?? []).map((d) => `- line ${d.line}: ${d.message}. Fix: ${d.help}`);
    const problems = [`The plan was refused: ${message || "it starts no worker"}`, ...diagnostics].join("\n");
    tell(problems);
    messages.push({ role: "assistant", content: reply }, { role: "user", content: `${problems}\n\n${FORM}` });
  }
  throw new Error(`the model wrote no acceptable plan, even after ${MAX_REPAIRS} repairs`);
}
