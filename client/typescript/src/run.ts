// Step 3: submit the plan, follow the run, and fetch its result.
import { randomUUID } from "node:crypto";
import type { Event__Output } from "../generated/planlang_proto/v1/Event.js";
import type { GetResultResponse__Output } from "../generated/planlang_proto/v1/GetResultResponse.js";
import type { GetRunResponse__Output } from "../generated/planlang_proto/v1/GetRunResponse.js";
import type { InterpreterClient } from "../generated/planlang_proto/v1/Interpreter.js";
import type { Order } from "../generated/planlang_proto/v1/Order.js";
import type { Run__Output } from "../generated/planlang_proto/v1/Run.js";
import type { SubmitResponse__Output } from "../generated/planlang_proto/v1/SubmitResponse.js";
import type { WatchResponse__Output } from "../generated/planlang_proto/v1/WatchResponse.js";
import { call, reconnecting } from "./connection.js";
import { tell } from "./terminal.js";

export async function submit(planlang: InterpreterClient, order: Order): Promise<string> {
  // If the response is lost, asking again under the same key gives the same run.
  const request = { order, idempotencyKey: randomUUID() };
  const { run } = await reconnecting(() => call<SubmitResponse__Output>((done) => planlang.Submit(request, done)));
  return run!.id;
}

/** Tells each event once, and returns the run when it has stopped. */
export async function follow(planlang: InterpreterClient, runId: string): Promise<Run__Output> {
  let afterSequence = 0;
  return reconnecting(async (alive) => {
    const stream: AsyncIterable<WatchResponse__Output> = planlang.Watch({ runId, afterSequence });
    for await (const { events } of stream) {
      for (const event of events) {
        tell(`${event.sequence}. ${describe(event)}`);
        afterSequence = event.sequence;
      }
      alive();
    }
    return (await call<GetRunResponse__Output>((done) => planlang.GetRun({ runId }, done))).run!;
  });
}

/** The plan's result, with the run's failures and coverage, as JSON text. */
export function resultOf(planlang: InterpreterClient, runId: string): Promise<string> {
  return reconnecting(async () => {
    const stream: AsyncIterable<GetResultResponse__Output> = planlang.GetResult({ runId });
    let json = "";
    for await (const { jsonChunk } of stream) json += jsonChunk;
    return json;
  });
}

/** "RUN_STATUS_HELD" gives "held". */
export const statusName = (status: string) => status.replace(/^.*_STATUS_/, "").toLowerCase();

function describe({ kind, status, phase, log, worker }: Event__Output): string {
  if (status) return `${statusName(status.status)} ${status.message}`;
  if (worker) return `${worker.id} ${statusName(worker.status)} ${worker.failure || worker.label}`;
  return `${kind} ${phase ?? log ?? ""}`;
}
