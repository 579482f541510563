import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { isIP } from 'node:net';
import { type ConnectionOptions, checkServerIdentity, connect } from 'node:tls';
import { z } from 'zod';
import { messageOf } from '../../../base/errors.ts';
import { clip, oneLine, printable } from '../../../base/text.ts';
import { defineClient, heard } from '../../../kit/client.ts';
import { Expected } from '../../../kit/packet-client.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { clientTlsParams } from '../../../kit/tls-params.ts';
import {
  handshakeSecs,
  InnerHost,
  pingFourTimes,
  type TunnelEnd,
  tunnelReplies,
  tunnelSteps,
} from '../../../kit/tunnel/client.ts';
import { readInner } from '../../../kit/tunnel/packets.ts';
import { said } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { caPath } from '../../../transport/ca-files.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode } from '../../../wire/layout.ts';
import { openCarrier } from './carrier.ts';
import { CIPHERS, expandKeys } from './data-channel.ts';
import { clientKeys, serverKeys } from './packets.ts';
import { Session } from './session.ts';
import type { Talk } from './talk.ts';
import { renegotiate_secs } from './vocabulary.ts';

const MAX_PUSH_MESSAGES = 64;
/** It takes a peer id, and asks for its options without a PUSH_REQUEST where the server allows. */
const PEER_INFO = `IV_VER=2.5.0\nIV_PROTO=6\nIV_NCP=2\nIV_CIPHERS=${CIPHERS.join(':')}\n`;

const loginField = z.string().regex(/^[^\0]{0,127}$/, 'must be up to 127 characters, with no NUL');

const params = {
  username: loginField.default('anonymous').describe('The name to log in with.'),
  password: loginField.default('anonymous').describe('Its password.'),
  transport: said(
    z.enum(['udp', 'tcp']).default('udp').describe('What carries the tunnel.'),
    /\bover tcp\b/i,
    () => 'tcp',
  ),
  renegotiate_secs,
  ...clientTlsParams,
  server_name: z.string().optional().describe("A name that the server's certificate must have."),
  custom_ca_cert_pem: z.string().optional().describe('Trust this CA, in place of the local CA.'),
};

/** As in OpenVPN, the CA vouches for the server whatever its name, so no public CA is trusted. */
async function tlsOptions({
  custom_ca_cert_pem,
  server_name,
  accept_invalid_certs,
}: ParamsOf<typeof params>): Promise<ConnectionOptions> {
  return {
    ca: custom_ca_cert_pem ?? (await readFile(caPath(), 'utf8').catch(() => [])),
    rejectUnauthorized: !accept_invalid_certs,
    checkServerIdentity: (_host, certificate) =>
      server_name ? checkServerIdentity(server_name, certificate) : undefined,
  };
}

/** The next message, unless it ends the session. */
async function nextMessage(talk: Talk): Promise<string> {
  const text = await talk.readText();
  if (!/^(?:AUTH_FAILED|RESTART|HALT|EXIT)/.test(text)) return text;
  throw new Error(`the server says ${printable(oneLine(clip(text, 200)))}`);
}

/** Each option's words, by its name. */
async function pullOptions(talk: Talk): Promise<Map<string, string[]>> {
  await talk.write('PUSH_REQUEST');
  const options = new Map<string, string[]>();
  for (let count = 0; count < MAX_PUSH_MESSAGES; count++) {
    const [kind, ...pushed] = (await nextMessage(talk)).split(',');
    if (kind !== 'PUSH_REPLY') continue;
    for (const [name = '', ...words] of pushed.map((option) => option.split(' '))) options.set(name, words);
    if (options.get('push-continuation')?.[0] !== '2') return options;
  }
  throw new PeerFault(`the server's options take over ${MAX_PUSH_MESSAGES} messages`);
}

function adopt(options: Map<string, string[]>, end: TunnelEnd, session: Session): { cipher: string; peerId?: number } {
  const first = (name: string): string => options.get(name)?.[0] ?? '';
  const cipher = first('cipher').toUpperCase();
  if (!CIPHERS.includes(cipher)) throw new PeerFault(`the server chooses neither ${CIPHERS.join(' nor ')}`);
  if (options.has('compress') || options.has('comp-lzo')) throw new PeerFault('the server wants compression');
  const isAddress = (text = ''): boolean => isIP(text) > 0 && !text.includes('%');
  end.addresses = [first('ifconfig'), first('ifconfig-ipv6').replace(/\/.*/, '')].filter(isAddress);
  if (end.addresses.length === 0) throw new PeerFault('the server gives no address');
  // Where the topology is net30, the server's own address is its last route.
  end.gateway = [first('route-gateway'), first('route'), options.get('ifconfig')?.[1]].find(isAddress);
  const ms = (name: string): number => Number(first(name)) * 1000 || Number.POSITIVE_INFINITY;
  session.keepalive = { everyMs: ms('ping'), silenceMs: ms('ping-restart') };
  return { cipher, peerId: /^\d{1,7}$/.test(first('peer-id')) ? Number(first('peer-id')) : undefined };
}

export default defineClient({
  port: 1194,
  replySecs: 5,
  params,
  events: {
    openvpn_connected: heard({
      about: 'The client has logged in, and has its address.',
      fields: { remote_addr: z.string(), address: z.string() },
      example: { remote_addr: '127.0.0.1:1194', address: '10.8.0.2' },
      opening: true,
    }),
    ...tunnelReplies,
  },
  actions: tunnelSteps,
  obviousStep: pingFourTimes,
  async connect(link) {
    const { username, password, transport } = link.params;
    const tls = await tlsOptions(link.params);
    const end: TunnelEnd = { addresses: [], send: (packet) => session.send(packet) };
    const host = new InnerHost(link, end);
    const outcome = new Expected<{ failure?: unknown }>(link);
    let settled: ReturnType<typeof adopt> | undefined;
    let isClosing = false;

    const session: Session = new Session({
      isServer: false,
      owner: link,
      renegotiateSecs: link.params.renegotiate_secs,
      transmit: (packet) => carrier.send(packet),
      secure: (socket) => connect({ ...tls, socket }),
      async negotiate(talk, install) {
        // The password goes only to a server whose certificate has been checked.
        await new Promise((checked) => talk.tls.once('secureConnect', checked));
        const secrets = { preMaster: randomBytes(48), random1: randomBytes(32), random2: randomBytes(32) };
        const ours = {
          ...secrets,
          options: 'V4,dev-type tun,key-method 2,tls-client',
          username,
          password,
          peerInfo: PEER_INFO,
        };
        await talk.write(clientKeys.build(ours));
        const block = expandKeys(ours, decode(serverKeys, await talk.read()), [session.ours, session.theirs as Buffer]);
        settled ??= adopt(await pullOptions(talk), end, session);
        install({ peerId: undefined, ...settled, block });
        outcome.offer({});
        for (;;) await nextMessage(talk);
      },
      receive: (packet) => host.hear(readInner(packet)),
      ended(error) {
        if (!isClosing && !outcome.offer({ failure: error ?? new Error('the server hung up') })) link.ended(error);
      },
    });
    const carrier = await openCarrier(
      link,
      transport,
      (packet) => session.hear(packet),
      (error) => session.close(error),
    );
    const close = async (): Promise<void> => {
      isClosing = true;
      session.exit();
      await carrier.close();
    };

    const secs = handshakeSecs(link.params);
    const late = { failure: new Error(`no session in ${secs} s. A server with tls-auth or tls-crypt does not answer`) };
    const { failure } = (await outcome.next(() => true, { ms: secs * 1000, send: () => session.open() })) ?? late;
    if (failure) {
      await close();
      const isUntrusted = /^TLS failed: (?!ERR_).*(?:CERT|SIGNATURE|ISSUER)/.test(messageOf(failure));
      throw isUntrusted ? new Error(`${messageOf(failure)}; set custom_ca_cert_pem or accept_invalid_certs`) : failure;
    }
    void link.report('openvpn_connected', {
      remote_addr: formatAddress(link.target),
      address: String(end.addresses[0]),
    });
    return { perform: (step) => host.perform(step), close };
  },
});
