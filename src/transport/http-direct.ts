// The plainest HTTP/1.1 exchanges, which are most of them, served without the objects that node:http makes for each.
// Nothing is refused here: whatever is not plainly valid goes to node:http with its connection, and stays there.
import { STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import type { Deadline } from './deadline.ts';
import type { HttpOptions, HttpPeer, HttpRequest, HttpResponse } from './http-server.ts';

const MAX_REQUEST_BYTES = 16 * 1024;
const MAX_BODY_BYTES = 64 * 1024;
const MAX_HEADERS = 64;
const HEAD = /^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) (\/[!-~]*) HTTP\/1\.1\r\n((?:[A-Za-z][\w-]*:[ -~]*\r\n)*)\r\n/;
/** These change the framing or the connection, or are not one string in node:http. */
const SPECIAL = new Set(['transfer-encoding', 'expect', 'upgrade', 'proxy-connection', 'set-cookie']);
const NAME = /^(?!(?:connection|date|content-length|transfer-encoding)$)[\w-]+$/i;
const VALUE = /^[\t -~\x80-\xff]*$/;
const NO_BODY = Buffer.alloc(0);

/** The request that is all of `chunk`, or undefined. */
export function plainRequest(chunk: Buffer, maxBodyBytes: number): HttpRequest | undefined {
  const found = chunk.length <= MAX_REQUEST_BYTES && HEAD.exec(chunk.toString('latin1'));
  if (!found) return undefined;
  const lines = found[3] as string;
  const headers: Record<string, string> = {};
  for (let at = 0, count = 0; at < lines.length; count++) {
    const colon = lines.indexOf(':', at);
    const end = lines.indexOf('\r', colon);
    const name = lines.slice(at, colon).toLowerCase();
    if (name in headers || SPECIAL.has(name) || count === MAX_HEADERS) return undefined;
    headers[name] = lines.slice(colon + 1, end).trim();
    at = end + 2;
  }
  const bodyBytes = chunk.length - found[0].length;
  const { connection, 'content-length': length = '0' } = headers;
  if (length !== String(bodyBytes) || bodyBytes > maxBodyBytes) return undefined;
  if (connection !== undefined && connection.toLowerCase() !== 'keep-alive') return undefined;
  const body = bodyBytes > 0 ? chunk.subarray(found[0].length) : NO_BODY;
  return { method: found[1] as string, url: found[2] as string, headers, body };
}

/** A response with one byte to a character, in the parts before and after its date. */
type Written = [head: string, body: string];

const frozen = new WeakMap<HttpResponse, Written | undefined>();
let second = 0;
let ending = '';

function headEnding(): string {
  const now = Date.now();
  if (Math.floor(now / 1000) !== second) {
    second = Math.floor(now / 1000);
    ending = `Date: ${new Date(now).toUTCString()}\r\nConnection: keep-alive\r\n\r\n`;
  }
  return ending;
}

function write({ status, headers, body }: HttpResponse): Written | undefined {
  const reason = STATUS_CODES[status];
  if (!Buffer.isBuffer(body) || body.length > MAX_BODY_BYTES || !reason || status < 200) return undefined;
  const isBodiless = status === 204 || status === 304;
  let head = `HTTP/1.1 ${status} ${reason}\r\n`;
  for (const name in headers) {
    const value = headers[name];
    if (typeof value !== 'string' || !NAME.test(name) || !VALUE.test(value)) return undefined;
    head += `${name}: ${value}\r\n`;
  }
  return isBodiless ? [head, ''] : [`${head}content-length: ${body.length}\r\n`, body.toString('latin1')];
}

function plainResponse(response: HttpResponse): Written | undefined {
  if (!Object.isFrozen(response)) return write(response);
  return frozen.get(response) ?? frozen.set(response, write(response)).get(response);
}

/** `handOver` gives the socket to node:http, with the answer to its first request if that is known already. */
export function serveDirect(
  socket: Socket,
  peer: HttpPeer,
  deadline: Deadline,
  { limits, maxBodyBytes }: HttpOptions,
  handOver: (answer?: HttpResponse) => void,
): void {
  /** While an answer is awaited: its request, and what has come since. */
  let held: Buffer[] | undefined;

  function leave(unread: readonly Buffer[], answer?: HttpResponse): undefined {
    socket.off('data', onData).off('end', onEnd);
    handOver(answer);
    const hasEnded = socket.readableEnded;
    socket.resume();
    socket.emit('data', Buffer.concat(unread));
    if (hasEnded) socket.emit('end');
  }

  function finish({ method }: HttpRequest, answer: HttpResponse, input: readonly Buffer[]): undefined {
    const written = plainResponse(answer);
    held = undefined;
    if (!written) return leave(input, answer);
    if (socket.destroyed) return;
    deadline.arm(limits.idleMs);
    socket.write(written[0] + headEnding() + (method === 'HEAD' ? '' : written[1]), 'latin1');
    if (input.length > 1) leave(input.slice(1));
    else if (socket.readableEnded) socket.end();
  }

  function fail(error: unknown): void {
    if (!socket.destroyed) peer.fault(error);
    socket.destroy();
  }

  function onData(chunk: Buffer): undefined {
    if (held) {
      held.push(chunk);
      socket.pause();
      return;
    }
    const request = socket.writableLength === 0 && plainRequest(chunk, maxBodyBytes);
    if (!request) return leave([chunk]);
    const input = [chunk];
    try {
      const answer = peer.respond(request);
      if (!(answer instanceof Promise)) return finish(request, answer, input);
      held = input;
      deadline.hold();
      answer.then((given) => finish(request, given, input)).catch(fail);
    } catch (error) {
      fail(error);
    }
  }

  function onEnd(): void {
    if (!held) socket.end();
  }

  socket.on('data', onData).on('end', onEnd);
}
