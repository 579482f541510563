import { X509Certificate } from 'node:crypto';
import type { MaybeAsync } from '../../../base/maybe-async.ts';
import { isStealthy } from '../../../base/stealth.ts';
import { shellWord } from '../../../base/text.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import { overUdp, type Send } from '../../../kit/over-udp.ts';
import { preparation } from '../../../kit/preparation.ts';
import { defineServer, type Host, type Listener } from '../../../kit/server.ts';
import { checkServerTls, identityFor } from '../../../kit/tls-params.ts';
import { caPath } from '../../../transport/ca-files.ts';
import type { Connection } from '../../../transport/connection.ts';
import { tlsWrap } from '../../../transport/tls.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode, rest, sized, u16 } from '../../../wire/layout.ts';
import { type Hall, Misaddressed, serverSession } from './admission.ts';
import { control, head, OPCODES } from './packets.ts';
import type { Session } from './session.ts';
import { type Caller, events, type Params, params } from './vocabulary.ts';

const MAX_UNSENT_BYTES = 1024 * 1024;

// A client checks no host name, so one certificate serves every address and both transports.
const identity = preparation(async (given: Params) => {
  const found = await identityFor({ host: 'localhost', port: 0 }, given);
  return { cert: found.cert, secure: tlsWrap(found, () => {}) as Hall['secure'] };
});

const halls = new WeakMap<Host, Hall>();

/** Both transports of a server hand out addresses from one pool, which outlasts an update. */
function inHall(listenerFor: (hall: Hall) => Listener): Listener {
  return (address, host) => {
    const hall = halls.get(host) ?? { secure: (plain) => identity.of(host.params).secure(plain), taken: new Set() };
    halls.set(host, hall);
    return listenerFor(hall)(address, host);
  };
}

/** A reset can be forged, so the session that it asks for replaces the source's own only once it has started. */
const sources = new WeakMap<Caller, { current?: Session; asked?: { session: Session; over: Promise<void> } }>();

function serveDatagram(hall: Hall, peer: Caller, packet: Buffer, transmit: Send): MaybeAsync<void> {
  const source = sources.get(peer) ?? {};
  sources.set(peer, source);
  const { opcode } = decode(head, packet);
  const id = opcode === OPCODES.data || opcode === OPCODES.dataWithId ? undefined : decode(control, packet).session;
  if (source.current && (!id || source.current.theirs?.equals(id))) return source.current.hear(packet);
  if (id && opcode === OPCODES.clientReset && !source.asked?.session.theirs?.equals(id)) {
    let ended = (_error?: unknown): void => {};
    const over = new Promise<void>((resolve, reject) => {
      ended = (error) => (error ? reject(error) : resolve());
    });
    source.asked = { session: serverSession(peer, hall, { transmit, ended }), over };
  }
  if (!source.asked) throw new PeerFault('a packet is for no session');
  const { session, over } = source.asked;
  try {
    // It has no keys yet, so there is no answer to wait for.
    void session.hear(packet);
  } catch (error) {
    if (!session.hasStarted) throw error;
    session.close(error);
  }
  if (!session.hasStarted) return;
  source.current?.close();
  [source.current, source.asked] = [session, undefined];
  peer.onStop(() => session.exit());
  // While this waits, forged sources cannot push the peer out of the table.
  return over;
}

async function serveStream(hall: Hall, peer: Caller, stream: Connection): Promise<void> {
  let failure: unknown;
  const ended = (error?: unknown): void => {
    failure ??= error;
    stream.close();
  };
  const transmit = (packet: Buffer): void => {
    if (stream.unsentBytes < MAX_UNSENT_BYTES) stream.write(sized(u16, rest).build(packet));
  };
  const session = serverSession(peer, hall, { transmit, ended });
  peer.onStop(() => session.exit());
  try {
    for (;;) {
      const packet = await stream.readFrame({ lengthBytes: 2, maxBytes: 65_535 });
      if (!packet) break;
      try {
        await session.hear(packet);
      } catch (error) {
        if (!(error instanceof Misaddressed)) throw error;
        peer.warn(error.message);
      }
    }
  } finally {
    session.close();
  }
  if (failure) throw failure;
}

export default defineServer({
  port: 1194,
  timeouts: [60, 600],
  params,
  checkParams: checkServerTls,
  preparation: identity,
  events,
  stateless: true,
  framesTls: true,
  listeners: [
    Object.assign(
      inHall((hall) =>
        overUdp((peer: Caller, packet, send) => serveDatagram(hall, peer, packet, send), { independent: true }),
      ),
      { isDatagram: true },
    ),
    inHall((hall) => overTcp((peer: Caller, stream) => serveStream(hall, peer, stream))),
  ],
  tryWith({ host, port }, given) {
    const trust =
      given.cert_path || isStealthy()
        ? `--peer-fingerprint ${new X509Certificate(identity.of(given).cert).fingerprint256}`
        : `--ca ${shellWord(caPath())} --remote-cert-tls server`;
    return `openvpn --client --dev tun --remote ${host} ${port} --nobind ${trust} --auth-user-pass  # as root`;
  },
});
