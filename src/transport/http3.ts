// HTTP/3, through a native QUIC library that is installed on demand. It owns its UDP socket.
import { EventEmitter, once } from 'node:events';
import { mkdtempSync, rmdir } from 'node:fs';
import type { IncomingHttpHeaders } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import type * as Library from '@currentspace/http3';
import { messageOf } from '../base/errors.ts';
import { unlessAborted } from '../base/maybe-async.ts';
import { loadPart } from '../base/parts.ts';
import { type Address, isLoopback, peerAddress } from './address.ts';
import type { Identity } from './ca-files.ts';
import { Deadline } from './deadline.ts';
import type { Spoil } from './faults.ts';
import { Bodies } from './http-body.ts';
import type { HttpOptions, HttpPeer } from './http-server.ts';
import { type FieldMap, MAX_STREAMS, type RequestStream, RequestStreams } from './http-streams.ts';
import { HTTP3 } from './http3-part.ts';
import type { Listening, Traffic } from './listening.ts';
import type { StreamSession } from './stream-origin.ts';
import { CONNECT_TIMEOUT_MS } from './tcp.ts';
import { type ClientTls, clientTlsOptions } from './tls.ts';
import { resolveHost } from './udp.ts';

const H3_NO_ERROR = 0x100;
const H3_REQUEST_CANCELLED = 0x10c;
/** QUIC's error code for a TLS alert is this plus the alert's own (RFC 9001, 4.8). */
const TLS_ALERT = 0x100;
const CERTIFICATE_ALERTS = [42, 43, 44, 45, 46, 48];
/** Past the longest that a model may take, since QUIC's own timer cannot know that we are the one who is late. */
const LEAST_IDLE_MS = 600_000;

interface QuicPeer {
  remote: Address;
  traffic: Readonly<Traffic>;
  spoil: Spoil;
  close(): void;
}

function recode(headers: IncomingHttpHeaders | FieldMap, from: BufferEncoding, to: BufferEncoding): FieldMap {
  const one = (value: string): string => Buffer.from(value, from).toString(to);
  return Object.fromEntries(
    Object.entries(headers).map(([name, value = '']) => {
      if (typeof value === 'string') return [name, one(value)];
      return [name, name === 'set-cookie' ? value.map(one) : one(value.join(name === 'cookie' ? '; ' : ', '))];
    }),
  );
}

// The library's headers are text, where Node's have a character for each byte.
const toLibrary = (headers: FieldMap): FieldMap => recode(headers, 'latin1', 'utf8');
const fromLibrary = (headers: FieldMap): FieldMap => recode(headers, 'utf8', 'latin1');

/** The library would serve HTTP/2 on the same port by itself. This stands in for that server, and binds nothing. */
function noTcpServer(): EventEmitter {
  return Object.assign(new EventEmitter(), {
    listen: (_port: number, _host: string, listening: () => void) => listening(),
    close: (closed: () => void) => closed(),
  });
}

/** The library names a system error only in its message. */
function withCode(error: unknown): unknown {
  const code = /in use/i.test(messageOf(error)) ? 'EADDRINUSE' : /denied/i.test(messageOf(error)) && 'EACCES';
  return code ? Object.assign(new Error(messageOf(error)), { code }) : error;
}

/** The library hands keys and CAs to its TLS through temporary files, which have known names and which all may read. */
function usePrivateTemporaryFolder(): () => void {
  const before = process.env.TMPDIR;
  const folder = mkdtempSync(join(tmpdir(), 'netget-quic-'));
  process.env.TMPDIR = folder;
  return () => {
    if (before === undefined) delete process.env.TMPDIR;
    else process.env.TMPDIR = before;
    rmdir(folder, () => {});
  };
}

export async function listenHttp3(
  options: HttpOptions & { address: Address; identity: Identity; trouble(message: string): void },
  open: (connection: QuicPeer) => HttpPeer & { end(): void },
): Promise<Listening> {
  const { limits, address } = options;
  const bodies = new Bodies(options.maxBodyBytes);
  const server = loadPart<typeof Library>(HTTP3).createSecureServer({
    ...options.identity,
    runtimeMode: 'portable',
    maxConnections: limits.maxConnections,
    maxIdleTimeoutMs: Math.max(limits.idleMs, LEAST_IDLE_MS),
    initialMaxStreamsBidi: MAX_STREAMS,
  });
  Object.assign(server, { _createH2Server: noTcpServer });
  const takers = new Map<unknown, Library.StreamListener>();
  const closers = new Set<() => void>();
  const handleOf = (owned: object): unknown => (owned as { _connHandle: number })._connHandle;

  server.on('session', (session) => {
    const traffic = { bytesRead: 0, bytesWritten: 0 };
    const lines = new Set<Duplex>();
    let losesNext = false;
    const end = (): void => {
      for (const stream of lines) stream.destroy();
      closers.delete(close);
      deadline.cancel();
      if (takers.get(handleOf(session)) === take) takers.delete(handleOf(session));
      peer.end();
    };
    const close = (): void => {
      session.close(H3_NO_ERROR).catch(() => {});
      end();
    };
    const spoil: Spoil = ({ drop, stall, one_byte_writes }) => {
      if (drop || stall) losesNext = true;
      else if (!one_byte_writes) close();
    };
    const peer = open({ remote: peerAddress(session.remoteAddress, session.remotePort), traffic, spoil, close });
    const deadline = new Deadline(close);
    const streams = new RequestStreams({ peer, deadline, options, bodies }, '3');
    const take: Library.StreamListener = (stream, headers, { endStream }) => {
      const line: RequestStream = {
        stream,
        respond(fields, { ends }) {
          if (losesNext) stream.cork();
          else if (ends) stream.respondWithBody(toLibrary(fields), Buffer.alloc(0));
          else stream.respond(toLibrary(fields));
          losesNext = false;
        },
        reset: () => stream.close(H3_REQUEST_CANCELLED),
      };
      lines.add(stream.pause().once('close', () => lines.delete(stream)));
      streams.serve(line, fromLibrary(headers), !endStream);
    };
    deadline.arm(limits.firstByteMs);
    closers.add(close);
    takers.set(handleOf(session), take);
    session.on('error', () => {}).on('close', end);
    session.on('metrics', ({ bytesIn, bytesOut }) =>
      Object.assign(traffic, { bytesRead: bytesIn, bytesWritten: bytesOut }),
    );
  });
  server.on('stream', (stream, ...rest) => takers.get(handleOf(stream.on('error', () => {})))?.(stream, ...rest));
  const restore = usePrivateTemporaryFolder();
  try {
    server.listen(address.port, address.host.includes(':') ? `[${address.host}]` : address.host);
  } catch (error) {
    throw withCode(error);
  } finally {
    restore();
  }
  await once(server, 'listening');
  server.on('error', (error) => options.trouble(`QUIC: ${error.message}`));
  return {
    address: { host: address.host, port: Number(server.address()?.port) },
    stop() {
      for (const close of closers) close();
      return server.close();
    },
  };
}

export async function connectHttp3(
  { host, port }: Address,
  tls: ClientTls,
  signal: AbortSignal,
): Promise<StreamSession> {
  const { ca, rejectUnauthorized } = await clientTlsOptions(host, tls);
  // The library checks a certificate's names, and never its addresses.
  const name = tls.serverName ?? (isLoopback(host) ? 'localhost' : host);
  const address = await resolveHost(host);
  const library = loadPart<typeof Library>(HTTP3);
  const restore = usePrivateTemporaryFolder();
  // Given an address, the library reads its files before the next tick.
  process.nextTick(restore);
  const session = library.connect(
    { address, port, servername: name },
    {
      ca: ca && [ca].flat().join('\n'),
      rejectUnauthorized,
      runtimeMode: 'portable',
      connectTimeoutMs: CONNECT_TIMEOUT_MS,
      maxIdleTimeoutMs: LEAST_IDLE_MS,
    },
  );
  const close = (): void => void session.close(H3_NO_ERROR).catch(() => {});
  let isCertificateRefused = false;
  session
    .on('error', () => {})
    .on('close', ({ errorCode }) => {
      isCertificateRefused = CERTIFICATE_ALERTS.includes(errorCode - TLS_ALERT);
    });
  await unlessAborted(session.ready(), signal).catch((error: unknown) => {
    close();
    if (!isCertificateRefused) throw error;
    throw new Error(
      `its certificate is not trusted for ${name}; set server_name, custom_ca_cert_pem or accept_invalid_certs`,
    );
  });
  return {
    get isOpen() {
      return !session.closed;
    },
    request(headers, ends) {
      const stream = session.request(toLibrary(headers), { endStream: ends });
      // Unless it is paused, the library drops a body that is whole before it is read.
      return stream.pause().prependListener('response', (given: FieldMap) => Object.assign(given, fromLibrary(given)));
    },
    close,
  };
}
