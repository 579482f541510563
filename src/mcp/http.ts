// MCP over HTTP, with the checks that the SDK leaves to us.

import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { type AddressInfo, isIP } from 'node:net';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { ReadableStream } from 'node:stream/web';
import { UsageError } from '../base/errors.ts';
import { isSameSecret } from '../base/proofs.ts';
import { bindError } from '../engine/network-errors.ts';
import { dialAddress, formatAddress, isLoopback, parseTarget } from '../transport/address.ts';

const PATH = '/mcp';
const MAX_BODY_BYTES = 4 * 1024 * 1024;
const MAX_CONNECTIONS = 512;
const REQUEST_TIMEOUT_MS = 30_000;

export interface HttpOptions {
  port: number;
  host?: string;
  token?: string;
}

type Refusal = [status: number, message: string];

export function checkHttpOptions({ host = '127.0.0.1', token }: HttpOptions): void {
  if (!isIP(host) && host !== 'localhost') throw new UsageError('--listen-addr must be an IP address.');
  if (token && !/^[!-~]+$/.test(token)) throw new UsageError('The MCP token must be printable ASCII, with no spaces.');
  if (!isLoopback(host) && !token) {
    throw new UsageError(`Anyone who reaches ${host} could control netget. Pass --mcp-token, or set NETGET_MCP_TOKEN.`);
  }
}

/** Digests have one length, so the time that this takes tells nothing of the token. */
function refusalOf({ headers, url = '' }: IncomingMessage, token: string | undefined): Refusal | undefined {
  const isLocal = (authority: string): boolean => isLoopback(parseTarget(authority, 0)?.host ?? '');
  const { host = '', origin, authorization = '' } = headers;
  // A web page can point its own name at 127.0.0.1, and then only these two headers give it away.
  if (!token && !isLocal(host)) return [403, 'The Host header must be a loopback address'];
  const isOwn = token && origin?.replace(/^https?:\/\//, '') === host;
  if (origin !== undefined && !isLocal(origin) && !isOwn) return [403, 'This origin is not allowed'];
  if (token && !isSameSecret(/^Bearer +(\S+)$/i.exec(authorization)?.[1] ?? '', token))
    return [401, 'A bearer token is needed'];
  if (url.split('?')[0] !== PATH) return [404, `MCP is at ${PATH}`];
  return undefined;
}

function refuse(response: ServerResponse, [status, message]: Refusal): void {
  const challenge = status === 401 && { 'WWW-Authenticate': 'Bearer' };
  response.writeHead(status, { 'Content-Type': 'application/json', ...challenge });
  response.end(JSON.stringify({ jsonrpc: '2.0', id: null, error: { code: -32_000, message } }));
}

/** Undefined once it is too large. The rest is then read and dropped, so that the caller gets to see the refusal. */
function bodyOf(request: IncomingMessage): Promise<Buffer | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let length = 0;
    if (Number(request.headers['content-length']) > MAX_BODY_BYTES) resolve(undefined);
    request.on('data', (chunk: Buffer) => {
      length += chunk.length;
      if (length <= MAX_BODY_BYTES) chunks.push(chunk);
      else resolve(undefined);
    });
    request.on('end', () => resolve(Buffer.concat(chunks))).on('error', reject);
  });
}

export async function listenMcp(
  { port, host = '127.0.0.1', token }: HttpOptions,
  answer: (request: Request) => Promise<Response>,
): Promise<{ url: string; close(): void }> {
  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const refusal = refusalOf(request, token);
    if (refusal) return refuse(response, refusal);
    if (request.method !== 'POST') return refuse(response.setHeader('Allow', 'POST'), [405, 'Use POST']);
    const body = await bodyOf(request);
    if (!body) return refuse(response, [413, `The body is over ${MAX_BODY_BYTES} bytes`]);
    const gone = new AbortController();
    response.on('close', () => gone.abort());
    const { authorization: _token, ...others } = request.headers;
    const headers = Object.entries(others).map(([name, value]) => [name, String(value)]);
    const reply = await answer(
      new Request(`http://localhost${PATH}`, { method: 'POST', headers, body, signal: gone.signal }),
    );
    response.writeHead(reply.status, Object.fromEntries(reply.headers));
    await pipeline(reply.body ? Readable.fromWeb(reply.body as ReadableStream) : [], response);
  }

  const timeouts = { requestTimeout: REQUEST_TIMEOUT_MS, headersTimeout: REQUEST_TIMEOUT_MS };
  const server = createServer(
    timeouts,
    (request, response) => void serve(request, response).catch(() => response.destroy()),
  );
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw bindError(error, { host, port });
  });
  const bound = server.address() as AddressInfo;
  return {
    url: `http://${formatAddress(dialAddress({ host: bound.address, port: bound.port }))}${PATH}`,
    close: () => server.close().closeAllConnections(),
  };
}
