// The five steps of "Checking an answer" in docs/api.md.
import { verify, X509Certificate } from "node:crypto";

import { fromBinary } from "@bufbuild/protobuf";
import { Aes128Gcm, CipherSuite, DhkemX25519HkdfSha256, HkdfSha256 } from "@hpke/core";

import { FindingsSchema, StatementSchema } from "./generated/hushwave/v1/identity_pb.js";

const SUITE = new CipherSuite({ kem: new DhkemX25519HkdfSha256(), kdf: new HkdfSha256(), aead: new Aes128Gcm() });
const MAX_SKEW_MS = 60_000;

export const subjectOf = (certificate) => new X509Certificate(certificate).toLegacyObject().subject;

/** The findings, if `answer` is the home's fresh answer to `query`. Throws otherwise. */
export async function openAnswer(answer, query, authorities, sealingKey, nowMs) {
  const certificate = new X509Certificate(answer.certificate);
  const cas = authorities.split(/(?=-----BEGIN)/).map((pem) => new X509Certificate(pem));
  const { OU, CN } = subjectOf(answer.certificate);
  check(
    cas.some((ca) => certificate.checkIssued(ca) && certificate.verify(ca.publicKey)),
    "its certificate is not from this federation",
  );
  check(Date.parse(certificate.validFrom) <= nowMs, "its certificate does not hold yet");
  check(nowMs <= Date.parse(certificate.validTo), "its certificate has expired");
  check(OU === "home" && CN === query.home, "its certificate is not that of the home asked");

  const signed = Buffer.concat([Buffer.from("hushwave.v1 answer\0"), answer.statement]);
  const key = { key: certificate.publicKey, dsaEncoding: "ieee-p1363" };
  check(verify("sha256", signed, key, answer.signature), "its signature does not hold");

  const statement = fromBinary(StatementSchema, answer.statement);
  check(
    ["home", "provider", "kind"].every((field) => statement[field] === query[field]) &&
      statement.pseudonym === (query.pseudonym ?? "") &&
      statement.sequence === (query.sequence ?? 1) &&
      query.nonce.equals(statement.nonce),
    "it answers another query",
  );
  check(Math.abs(nowMs - Number(statement.timeMs)) <= MAX_SKEW_MS, "it is stale, or a clock is wrong");

  const { case: form, value: content } = statement.content;
  if (form === "plain") return content;
  const secret = Buffer.from(sealingKey.export({ format: "jwk" }).d, "base64url");
  const recipient = {
    recipientKey: await SUITE.kem.deserializePrivateKey(copy(secret)),
    enc: copy(content.subarray(0, 32)),
    info: copy(Buffer.concat([Buffer.from(`hushwave.v1 findings\0${query.home}\0`), query.nonce])),
  };
  const padded = Buffer.from(await SUITE.open(recipient, copy(content.subarray(32))));
  return fromBinary(FindingsSchema, padded.subarray(4, 4 + padded.readUInt32BE()));
}

function check(condition, why) {
  if (!condition) throw new Error(`Do not act on this answer: ${why}.`);
}

const copy = (bytes) => new Uint8Array(bytes).buffer;
