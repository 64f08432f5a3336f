// Receives the events of `hushwave provider serve --webhook`, checks their signatures, and prints them.
//   node webhook.js WEBHOOK_SECRET_FILE PORT
import { createHmac, timingSafeEqual } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

const [secretFile, port] = process.argv.slice(2);
const key = Buffer.from(readFileSync(secretFile, "utf8").trim().replace("whsec_", ""), "base64");

function isGenuine(headers, body) {
  const timestamp = headers["webhook-timestamp"];
  const mac = createHmac("sha256", key).update(`${headers["webhook-id"]}.${timestamp}.`).update(body);
  const expected = Buffer.from(`v1,${mac.digest("base64")}`);
  const given = Buffer.from(headers["webhook-signature"] ?? "");
  const recent = Math.abs(Date.now() / 1000 - Number(timestamp)) <= 300;
  return recent && given.length === expected.length && timingSafeEqual(given, expected);
}

createServer(async (request, response) => {
  const body = await buffer(request).catch(() => Buffer.alloc(0));
  if (!isGenuine(request.headers, body)) return response.writeHead(401).end();
  console.log(body.toString());
  response.writeHead(204).end();
}).listen(Number(port), "127.0.0.1");
