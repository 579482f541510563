import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { tryJson } from '../../src/base/json.ts';
import { listen } from './sockets.ts';

/** Sends `body` as JSON unless it is text or bytes, and gives the status with the parsed reply. */
export async function send(url, method, body, headers = {}) {
  const isRaw = body === undefined || typeof body === 'string' || Buffer.isBuffer(body);
  const response = await fetch(url, {
    method,
    body: isRaw ? body : JSON.stringify(body),
    headers: { ...(body !== undefined && { 'content-type': 'application/json' }), ...headers },
  });
  const reply = await response.text();
  return { status: response.status, headers: response.headers, text: reply, json: tryJson(reply) };
}

/** A server that notes each request, and has `answer(request, response)` deal with it or give a value to send. */
export async function mockApi(answer) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const request = {
      method: incoming.method,
      url: incoming.url,
      headers: incoming.headers,
      body: await text(incoming),
    };
    requests.push(request);
    const value = answer(request, response);
    if (value !== undefined) response.end(Buffer.isBuffer(value) ? value : JSON.stringify(value));
  });
  return { requests, remote_addr: `127.0.0.1:${await listen(server)}` };
}
