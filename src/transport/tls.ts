import { X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { isIP, type Socket } from 'node:net';
import {
  type ConnectionOptions,
  checkServerIdentity,
  connect,
  createSecureContext,
  createServer,
  rootCertificates,
  TLSSocket,
  type TlsOptions,
} from 'node:tls';
import { codeOf, messageOf, RunError } from '../base/errors.ts';
import { fileProblem } from '../base/files.ts';
import type { Address } from './address.ts';
import { caPath, type Identity } from './ca-files.ts';
import { certificatesByName, type NamedCertificates } from './certificates-by-name.ts';
import type { Wrap } from './connection.ts';
import { established, type Layer } from './tcp.ts';

const MAX_HANDSHAKE_MS = 30_000;

async function readPem(path: string): Promise<string> {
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

/** Node takes text with no certificate in it for an empty list of CAs, and says nothing. */
export async function readCa(path: string): Promise<string> {
  const pem = await readPem(path);
  try {
    new X509Certificate(pem);
  } catch (error) {
    throw new RunError(`${path} is not a PEM certificate (${messageOf(error)}).`);
  }
  return pem;
}

export interface ServerTls {
  identity: Identity;
  alpn?: string[];
  byName?: NamedCertificates;
  /** Asks each client for a certificate. One that `ca` has not signed is refused, even when none is required. */
  clients?: { ca: string; required: boolean };
  firstByteMs: number;
  trouble(message: string): void;
}

function clientProblem(socket: TLSSocket, required: boolean): string | undefined {
  if (!socket.getPeerCertificate().raw) return required ? 'the client has no certificate' : undefined;
  return socket.authorized ? undefined : `the client's certificate is refused (${socket.authorizationError})`;
}

export function tlsLayer({ identity, alpn, byName, clients, firstByteMs, trouble }: ServerTls): Layer {
  const contextFor = byName && certificatesByName(byName, clients?.ca);
  const options: TlsOptions = {
    ...identity,
    ...(clients && { ca: clients.ca, requestCert: true, rejectUnauthorized: clients.required }),
    ALPNProtocols: alpn,
    SNICallback: contextFor && ((name, done) => void contextFor(name).then((context) => done(null, context), done)),
    handshakeTimeout: Math.min(firstByteMs, MAX_HANDSHAKE_MS),
  };
  const refuse = (socket: TLSSocket, problem: string): void => {
    trouble(`a TLS handshake failed: ${problem}`);
    socket.destroy();
  };
  return (accept) => {
    const server = createServer(options, (socket) => {
      socket.on('error', () => {});
      const problem = clients && clientProblem(socket, clients.required);
      if (problem) return refuse(socket, problem);
      // A second handshake could change the certificate that was checked.
      if (clients) socket.disableRenegotiation();
      // Only now: a peer that hangs up during the handshake has nothing to be answered.
      socket.allowHalfOpen = true;
      accept(socket);
    });
    server.on('tlsClientError', (error, socket) => {
      const rejected =
        socket.authorizationError && `the client's certificate is refused (${socket.authorizationError})`;
      refuse(socket, rejected || (codeOf(error) ?? error.message));
    });
    return (socket) => {
      socket.allowHalfOpen = false;
      server.emit('connection', socket);
    };
  };
}

/** The server's side of TLS on a connection that is already in use. The connection's own deadlines cover the handshake. */
export function tlsWrap(identity: Identity, trouble: (message: string) => void): Wrap {
  const secureContext = createSecureContext(identity);
  return (plain) => {
    const socket = new TLSSocket(plain as Socket, { isServer: true, secureContext });
    // Without a tls.Server, a failed handshake is reported only through this event.
    socket.on('_tlsError', (error: Error) => {
      if (codeOf(error)?.startsWith('ERR_SSL')) trouble(`TLS failed: ${codeOf(error)}`);
      socket.destroy();
    });
    return socket;
  };
}

export interface ClientTls {
  acceptInvalid?: boolean;
  serverName?: string;
  caPem?: string;
  alpn?: string[];
  /** Presented when the server asks for a certificate. */
  identity?: Identity;
  /** A tunnel that leads to the target already. */
  over?: Socket;
}

/** What Node trusts by default. Naming any CA replaces that list, so it has to be repeated. */
async function systemRoots(): Promise<string[]> {
  const extra = process.env.NODE_EXTRA_CA_CERTS;
  return [...rootCertificates, ...(extra ? [await readFile(extra, 'utf8').catch(() => '')] : [])];
}

/** Trusts `caPem` alone when given, and else the usual roots and our own local CA. */
export async function clientTlsOptions(host: string, options: ClientTls): Promise<ConnectionOptions> {
  const localCa = await readFile(caPath(), 'utf8').catch(() => undefined);
  const name = options.serverName ?? host;
  return {
    ...options.identity,
    // An IP address may not be sent as SNI (RFC 6066, 3), and without SNI Node would check the host.
    servername: isIP(name) ? undefined : name,
    checkServerIdentity: (_host, certificate) => checkServerIdentity(name, certificate),
    ca: options.caPem ?? (localCa && [...(await systemRoots()), localCa]),
    rejectUnauthorized: !options.acceptInvalid,
    ALPNProtocols: options.alpn,
  };
}

export async function connectTls(target: Address, options: ClientTls, signal: AbortSignal): Promise<TLSSocket> {
  const socket = connect({
    host: target.host,
    port: target.port,
    socket: options.over,
    ...(await clientTlsOptions(target.host, options)),
  });
  return established(socket.setNoDelay(), 'secureConnect', signal, target.tap).catch((error: unknown) => {
    const code = codeOf(error) ?? '';
    if (code.startsWith('ERR_SSL_') || !/CERT|SIGNATURE|ISSUER/.test(code)) throw error;
    throw new Error(`${messageOf(error)}; set custom_ca_cert_pem or accept_invalid_certs`);
  });
}

/** What a finished handshake settled. The names are those in the other side's certificate. */
interface Handshake {
  serverName?: string;
  alpn?: string;
  subject?: string;
  commonName?: string;
}

export function handshakeOf(socket: TLSSocket): Handshake {
  // A socket that has closed gives null.
  const { raw, subject } = socket.getPeerCertificate() ?? {};
  const { servername } = socket as { servername?: string | false };
  return {
    serverName: servername ? servername.toLowerCase() : undefined,
    alpn: socket.alpnProtocol || undefined,
    subject: raw && new X509Certificate(raw).subject?.replaceAll('\n', ', '),
    // A subject may hold several, and then none of them is the name.
    commonName: typeof subject?.CN === 'string' ? subject.CN : undefined,
  };
}
