// The first five steps of "Checking an answer" in docs/protocol.md.
import { createHash, createPublicKey, verify, X509Certificate } from "node:crypto";

import { fromBinary } from "@bufbuild/protobuf";
import { Aes128Gcm, CipherSuite, DhkemX25519HkdfSha256, HkdfSha256 } from "@hpke/core";

import { FindingsSchema, StatementSchema } from "./generated/hushwave/v1/identity_pb.js";

const SUITE = new CipherSuite({ kem: new DhkemX25519HkdfSha256(), kdf: new HkdfSha256(), aead: new Aes128Gcm() });

export const subjectOf = (certificate) => new X509Certificate(certificate).toLegacyObject().subject;

/** The findings and the signer's identity, if `answer` is a fresh answer to `query`. Throws otherwise. */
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

  check(holds(answer.signature, certificate.publicKey, "answer\0", answer.statement), "its signature does not hold");
  const identity = identityOf(certificate, query.home);

  const statement = fromBinary(StatementSchema, answer.statement);
  check(
    ["home", "provider", "kind"].every((field) => statement[field] === query[field]) &&
      statement.pseudonym === (query.pseudonym ?? "") &&
      statement.sequence === (query.sequence ?? 1) &&
      query.nonce.equals(statement.nonce),
    "it answers another query",
  );

  const { case: form, value: content } = statement.content;
  if (form === "plain") return { findings: content, identity };
  const secret = Buffer.from(sealingKey.export({ format: "jwk" }).d, "base64url");
  const recipient = {
    recipientKey: await SUITE.kem.deserializePrivateKey(copy(secret)),
    enc: copy(content.subarray(0, 32)),
    info: copy(Buffer.concat([Buffer.from(`hushwave.v1 findings\0${query.home}\0`), query.nonce])),
  };
  const padded = Buffer.from(await SUITE.open(recipient, copy(content.subarray(32))));
  return { findings: fromBinary(FindingsSchema, padded.subarray(4, 4 + padded.readUInt32BE())), identity };
}

/** The fingerprint of the home's lasting key, which signs the key of each renewed certificate. */
function identityOf(certificate, home) {
  const spki = (key) => key.export({ type: "spki", format: "der" });
  const endorsement = /URI:hushwave:identity:([0-9a-f]+):([0-9a-f]+)/.exec(certificate.subjectAltName ?? "");
  let key = certificate.publicKey;
  if (endorsement) {
    const [der, signature] = endorsement.slice(1).map((hex) => Buffer.from(hex, "hex"));
    key = createPublicKey({ key: der, type: "spki", format: "der" });
    const endorsed = holds(signature, key, `working key\0home\0${home}\0`, spki(certificate.publicKey));
    check(endorsed, "its key is not signed by the identity key that it names");
  }
  return createHash("sha256").update(spki(key)).digest();
}

function holds(signature, key, label, content) {
  const signed = Buffer.concat([Buffer.from(`hushwave.v1 ${label}`), content]);
  return verify("sha256", signed, { key, dsaEncoding: "ieee-p1363" }, signature);
}

export function check(condition, why) {
  if (!condition) throw new Error(`Do not act on this answer: ${why}.`);
}

const copy = (bytes) => new Uint8Array(bytes).buffer;
