// What answers a stream: the directory, or handlers in a host's place. Neither opens a connection.
import { STATUS_CODES } from 'node:http';
import { bytesOf, describeBytes } from '../../../kit/bytes.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import type { Stream } from './circuit.ts';
import type { TorPeer } from './vocabulary.ts';

const MAX_LINE_BYTES = 16_384;
const MAX_HEADERS = 64;

export async function serveDirectory(
  peer: Pick<TorPeer, 'ask'>,
  stream: Stream,
  ownDocument: (path: string) => string | undefined,
): Promise<void> {
  stream.connect();
  const readLine = (): Promise<string | undefined> => stream.readLine({ maxBytes: MAX_LINE_BYTES });
  const first = await readLine();
  for (let count = 0; await readLine(); count++)
    if (count === MAX_HEADERS) throw new OverLimit(`a directory request has over ${MAX_HEADERS} headers`);
  if (stream.signal.aborted) return;
  const [, method, path] = /^([A-Z]+) (\/[!-~]*?)(?:\.z)? HTTP\/1\.[01]$/.exec(first ?? '') ?? [];
  if (!method || !path) throw new PeerFault('a directory request is not HTTP');

  async function answer(method: string, path: string): Promise<{ status: number; body: string }> {
    const own = method === 'GET' && ownDocument(path);
    if (own) return { status: 200, body: own };
    const store = () => [{ type: 'send_directory_response', status: 404, body: '' } as const];
    const fields = { method, path, circuit_id: stream.circuit.id };
    const given = await peer.ask('tor_directory_request', fields, { store, signal: stream.signal });
    return (given.ok && given.actions[0]) || { status: 503, body: '' };
  }
  const { status, body } = await answer(method, path);
  const head = `HTTP/1.0 ${status} ${STATUS_CODES[status] ?? 'Unknown'}\r\nContent-Type: text/plain\r\nContent-Encoding: identity`;
  await stream.write(Buffer.from(`${head}\r\nContent-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`));
  stream.end('DONE');
}

export async function serveTarget(peer: Pick<TorPeer, 'ask'>, stream: Stream, begin: Buffer): Promise<void> {
  const [, host, port] =
    /^([\w.-]{1,255}|\[[\da-f:.]{2,45}\]):(\d{1,5})\0/.exec(begin.toString('latin1').toLowerCase()) ?? [];
  if (!host || Number(port) > 65_535) throw new PeerFault('BEGIN names no host and port');
  const { signal } = stream;
  const target = { host: host.replace(/[[\]]/g, ''), port: Number(port), circuit_id: stream.circuit.id };
  const verdict = await peer.ask('tor_stream_request', target, { store: () => [{ type: 'refuse_stream' }], signal });
  if (!verdict.ok) return stream.end('INTERNAL');
  if (verdict.actions[0]?.type !== 'accept_stream') return stream.end('EXITPOLICY');
  stream.connect();
  for (let data = await stream.read(); data; data = await stream.read()) {
    const store = () => [{ type: 'end_stream' } as const];
    const answer = await peer.ask('tor_stream_data', { ...target, ...describeBytes(data) }, { store, signal });
    if (!answer.ok) return stream.end('INTERNAL');
    for (const action of answer.actions) {
      if (action.type === 'send_stream_data') await stream.write(bytesOf(action));
      if (action.type === 'end_stream') return stream.end('DONE');
    }
  }
}
