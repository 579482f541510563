import { readFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { connect, createSecureContext, createServer, rootCertificates, type TLSSocket } from 'node:tls';
import { codeOf, messageOf, RunError } from '../base/errors.ts';
import { fileProblem } from '../base/files.ts';
import type { Address } from './address.ts';
import { caPath, type Identity } from './ca-files.ts';
import { established, type Layer } from './tcp.ts';

const MAX_HANDSHAKE_MS = 30_000;

export async function readPem(path: string): Promise<string> {
  return readFile(path, 'utf8').catch((error: unknown) => {
    throw new RunError(`Cannot read ${path}: ${fileProblem(error)}.`);
  });
}

export async function readIdentity(certPath: string, keyPath: string): Promise<Identity> {
  const identity = { cert: await readPem(certPath), key: await readPem(keyPath) };
  try {
    createSecureContext(identity);
  } catch (error) {
    throw new RunError(`${certPath} and ${keyPath} are not a PEM certificate and its key (${messageOf(error)}).`);
  }
  return identity;
}

export interface ServerTls {
  identity: Identity;
  alpn?: string[];
  firstByteMs: number;
  trouble(message: string): void;
}

export function tlsLayer({ identity, alpn, firstByteMs, trouble }: ServerTls): Layer {
  return (accept) => {
    const handshakeTimeout = Math.min(firstByteMs, MAX_HANDSHAKE_MS);
    const server = createServer({ ...identity, ALPNProtocols: alpn, handshakeTimeout }, (socket) => {
      // Only now: a peer that hangs up during the handshake has nothing to be answered.
      socket.allowHalfOpen = true;
      accept(socket.on('error', () => {}));
    });
    server.on('tlsClientError', (error, socket) => {
      trouble(`a TLS handshake failed: ${codeOf(error) ?? error.message}`);
      socket.destroy();
    });
    return (socket) => {
      socket.allowHalfOpen = false;
      server.emit('connection', socket);
    };
  };
}

export interface ClientTls {
  acceptInvalid?: boolean;
  serverName?: string;
  caPem?: string;
  alpn?: string[];
}

/** What Node trusts by default. Naming any CA replaces that list, so it has to be repeated. */
async function systemRoots(): Promise<string[]> {
  const extra = process.env.NODE_EXTRA_CA_CERTS;
  return [...rootCertificates, ...(extra ? [await readFile(extra, 'utf8').catch(() => '')] : [])];
}

/** Trusts `caPem` alone when given, and else the usual roots and our own local CA. */
export async function connectTls(target: Address, options: ClientTls, signal: AbortSignal): Promise<TLSSocket> {
  const localCa = await readFile(caPath(), 'utf8').catch(() => undefined);
  const name = options.serverName ?? target.host;
  const socket = connect({
    host: target.host,
    port: target.port,
    servername: isIP(name) ? undefined : name,
    ca: options.caPem ?? (localCa && [...(await systemRoots()), localCa]),
    rejectUnauthorized: !options.acceptInvalid,
    ALPNProtocols: options.alpn,
  });
  return established(socket.setNoDelay(), 'secureConnect', signal).catch((error: unknown) => {
    if (!/CERT|SIGNATURE|ISSUER/.test(codeOf(error) ?? '')) throw error;
    throw new Error(`${messageOf(error)}; set custom_ca_cert_pem or accept_invalid_certs`);
  });
}
