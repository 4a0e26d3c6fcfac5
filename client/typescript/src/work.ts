// Step 1: upload a folder. No service opens a path of ours, so it may be on another machine.
import { readdirSync, readFileSync, statSync, type Dirent } from "node:fs";
import { join } from "node:path";
import type { InterpreterClient } from "../generated/planlang_proto/v1/Interpreter.js";
import type { UploadWorkResponse__Output } from "../generated/planlang_proto/v1/UploadWorkResponse.js";
import type { Work } from "../generated/planlang_proto/v1/Work.js";
import { call } from "./connection.js";

const LARGEST_FILE_BYTES = 1_000_000;
const UTF8 = new TextDecoder("utf-8", { fatal: true });

export async function upload(planlang: InterpreterClient, folder: string): Promise<string> {
  const parts = [...partsOf(folder, "")];
  if (!parts.some((part) => part.files)) throw new Error(`${folder} has no text file to read`);
  const { workId } = await call<UploadWorkResponse__Output>((done) => {
    const stream = planlang.UploadWork(done);
    for (const part of parts) stream.write({ part });
    stream.end();
  });
  return workId;
}

/** One part for each file. What is left out is named too, so that the run's coverage lists it. */
function* partsOf(root: string, prefix: string): Generator<Work> {
  for (const entry of readdirSync(join(root, prefix), { withFileTypes: true })) {
    const path = prefix + entry.name;
    const reason = whyLeftOut(entry, join(root, path));
    if (reason) yield { skipped: [{ path, reason }] };
    else if (entry.isDirectory()) yield* partsOf(root, `${path}/`);
    else yield textFile(path, readFileSync(join(root, path)));
  }
}

function whyLeftOut(entry: Dirent, location: string): string | undefined {
  if (entry.name.startsWith(".")) return "hidden";
  if (entry.name === "node_modules") return "vendored";
  if (entry.isDirectory()) return undefined;
  if (/\.(env|pem|key)$|^id_(rsa|dsa|ecdsa|ed25519)|^(credentials|secrets?)(\.|$)/i.test(entry.name)) return "secret";
  if (!entry.isFile()) return "not a regular file";
  return statSync(location).size > LARGEST_FILE_BYTES ? "too large" : undefined;
}

function textFile(path: string, bytes: Buffer): Work {
  if (bytes.includes(0)) return { skipped: [{ path, reason: "binary" }] };
  try {
    return { files: [{ path, text: UTF8.decode(bytes).replace(/\r\n?/g, "\n") }] };
  } catch {
    return { skipped: [{ path, reason: "not UTF-8" }] };
  }
}
