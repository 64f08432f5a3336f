// Asks one home who is there, checks that the home itself has just said so, and opens the sealed answer.
//   node identify.js PROVIDER_FOLDER HOME
import { createPrivateKey, randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";

import { toJsonString } from "@bufbuild/protobuf";
import { createClient } from "@connectrpc/connect";
import { createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";

import { openAnswer, subjectOf } from "./answer.js";
import { FindingsSchema, IdentityService, Kind } from "./generated/hushwave/v1/identity_pb.js";
import { checkPin } from "./pins.js";

async function identify(folder, home) {
  const read = (name) => readFileSync(join(folder, name), "utf8");
  const [ca, cert, key] = ["ca.pem", "certificate.pem", "key.pem"].map(read);
  const baseUrl = `https://${JSON.parse(read("membership.json")).coordinator}`;
  const sessionManager = new Http2SessionManager(baseUrl, {}, { ca, cert, key });
  try {
    const client = createClient(IdentityService, createGrpcTransport({ baseUrl, sessionManager }));
    const nonce = randomBytes(16);
    const { answer } = await client.identify({ home, nonce }, { timeoutMs: 10_000 });
    const query = { home, provider: subjectOf(cert).CN, kind: Kind.IDENTIFY, nonce };
    const sealingKey = createPrivateKey(read("sealing-key.pem"));
    const { findings, identity } = await openAnswer(answer, query, ca, sealingKey, Date.now());
    checkPin(folder, home, identity, answer.pairing, sealingKey);
    return findings;
  } finally {
    sessionManager.abort();
  }
}

const [folder, home] = process.argv.slice(2);
try {
  if (!home) throw new Error("Give the provider's folder and a home: node identify.js PROVIDER_FOLDER HOME");
  console.log(toJsonString(FindingsSchema, await identify(folder, home)));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
