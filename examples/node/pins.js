// The last step of "Checking an answer" in docs/protocol.md, on the same files as `hushwave query`.
import { createHmac, randomUUID, timingSafeEqual } from "node:crypto";
import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { check } from "./answer.js";

/** Throws unless `identity` is the key pinned for `home`. A home's first key is pinned if it proves a code. */
export function checkPin(folder, home, identity, proof, sealingKey) {
  const pins = join(folder, "pins");
  check(existsSync(pins), "the folder has no pins yet, so run `hushwave provider grants` once");
  check(readFileSync(join(pins, "format"), "utf8").trim() === "2", "the pins are from a newer Hushwave");
  check(/^[a-z0-9-]+$/.test(home), "that is not a home's name");
  const key = identity.toString("hex");
  const holder = `${home} ${key}`;
  const proven = proves(proof, home, identity, sealingKey) && settle(join(pins, "codes", proof.code), holder) === holder;
  const known = ["homes", "earlier"].some((kind) => existsSync(join(pins, kind, home)));
  check(known || proven, "its home has not proved a code of yours, or another home took that code first");
  check(settle(join(pins, "homes", home), key) === key, "another key answers than the one you paired with");
}

function proves(proof, home, identity, sealingKey) {
  if (!/^[A-Z2-7]{4}(-[A-Z2-7]{4}){3}$/.test(proof?.code ?? "")) return false;
  const secret = Buffer.from(sealingKey.export({ format: "jwk" }).d, "base64url");
  const digest = createHmac("sha256", secret).update(`hushwave.v1 code secret\0${proof.code}`).digest();
  const code = `${proof.code}-${base32(digest.subarray(0, 10)).match(/.{4}/g).join("-")}`;
  const mac = createHmac("sha256", code).update(`hushwave.v1 code proof\0${home}\0`).update(identity).digest();
  return proof.mac.length === mac.length && timingSafeEqual(proof.mac, mac);
}

function base32(bytes) {
  const bits = [...bytes].map((byte) => byte.toString(2).padStart(8, "0")).join("");
  return bits.replace(/.{5}/g, (five) => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"[parseInt(five, 2)]);
}

/** Writes the file unless it is there, and returns what it holds. Of two programs, the first wins. */
function settle(path, content) {
  if (!existsSync(path)) {
    const draft = `${path}.${randomUUID()}`;
    writeFileSync(draft, content, { flush: true });
    try {
      linkSync(draft, path);
    } catch (error) {
      if (error.code !== "EEXIST") throw error;
    } finally {
      rmSync(draft);
    }
  }
  return readFileSync(path, "utf8").trim();
}
