// The connection to planlang. Every type here is generated from the .proto files.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import * as grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import type { ProtoGrpcType } from "../generated/interpreter.js";
import type { InterpreterClient } from "../generated/planlang_proto/v1/Interpreter.js";

const PROTO_FOLDER = fileURLToPath(new URL("../../../../proto", import.meta.url));
const THIS_MACHINE = /^(unix:|(localhost|127(\.\d+){3}|\[::1\]):\d+$)/;
const PATIENCE_MS = 30_000;

export function connect(address: string, token?: string, caFile?: string): InterpreterClient {
  const definition = loadSync("planlang_proto/v1/interpreter.proto", {
    includeDirs: [PROTO_FOLDER],
    // The same options as `npm run build` gives the generator of the types.
    longs: Number,
    enums: String,
    defaults: true,
    oneofs: true,
  });
  const { Interpreter } = (grpc.loadPackageDefinition(definition) as unknown as ProtoGrpcType).planlang_proto.v1;

  // A token never crosses a network in clear.
  const credentials =
    THIS_MACHINE.test(address) && !caFile
      ? grpc.credentials.createInsecure()
      : grpc.credentials.createSsl(caFile ? readFileSync(caFile) : null);
  const showToken: grpc.Interceptor = (options, next) =>
    new grpc.InterceptingCall(next(options), {
      start(metadata, listener, proceed) {
        if (token) metadata.set("authorization", `Bearer ${token.trim()}`);
        proceed(metadata, listener);
      },
    });
  return new Interpreter(address, credentials, {
    interceptors: [showToken],
    "grpc.enable_http_proxy": 0,
    "grpc.max_receive_message_length": -1,
    "grpc.max_reconnect_backoff_ms": 1000,
    // A stream is silent while a model thinks. Only a ping tells that from a dead connection.
    "grpc.keepalive_time_ms": 60_000,
  });
}

/** A call with one response, as a promise. */
export function call<Response>(start: (done: grpc.requestCallback<Response>) => void): Promise<Response> {
  return new Promise((resolve, reject) => start((error, response) => (error ? reject(error) : resolve(response!))));
}

/** Tries again while the connection is down. `attempt` must be safe to repeat, and calls `alive` as it gets on. */
export async function reconnecting<T>(attempt: (alive: () => void) => Promise<T>): Promise<T> {
  let lostAt: number | undefined;
  for (;;) {
    const startedAt = Date.now();
    try {
      return await attempt(() => (lostAt = undefined));
    } catch (error) {
      if ((error as grpc.ServiceError).code !== grpc.status.UNAVAILABLE) throw error;
      if (lostAt === undefined || Date.now() - startedAt > PATIENCE_MS) {
        console.error("The connection is lost. Trying again.");
        lostAt = Date.now();
      }
      if (Date.now() - lostAt > PATIENCE_MS) throw error;
      await sleep(100);
    }
  }
}

/** A failure in words. A service's refusal starts with its stable reason, such as NOT_ALLOWED. */
export function explain(error: unknown): string {
  const { metadata, details, message, cause } = error as grpc.ServiceError;
  const reason = metadata?.get("planlang-reason")[0];
  return reason ? `${reason}: ${details}` : cause instanceof Error ? `${message}: ${cause.message}` : message;
}
