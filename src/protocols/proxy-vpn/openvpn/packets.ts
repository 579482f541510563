// OpenVPN's packets in TLS mode, with neither tls-auth nor tls-crypt, and the messages of its key method 2.
import {
  bits,
  bytes,
  constant,
  type Layout,
  list,
  mapped,
  rest,
  sized,
  struct,
  text,
  trailing,
  u8,
  u16,
  u32,
  type ValueOf,
} from '../../../wire/layout.ts';

export const OPCODES = { softReset: 3, control: 4, ack: 5, data: 6, clientReset: 7, serverReset: 8, dataWithId: 9 };

export const head = bits({ opcode: 5, keyId: 3 });

const sessionId = bytes(8);
const ids = list(u32, u8);

/** The session that is acknowledged is named only when some packet is. */
const acks: Layout<{ ids: number[]; session: Buffer } | undefined> = {
  read(reader) {
    const read = ids.read(reader);
    return read.length > 0 ? { ids: read, session: sessionId.read(reader) } : undefined;
  },
  build: (value) => (value ? Buffer.concat([ids.build(value.ids), value.session]) : ids.build([])),
  sample: (draw) => (draw(2) ? { ids: [u32.sample(draw)], session: sessionId.sample(draw) } : undefined),
};

/** A bare acknowledgement has no body. */
export const control = struct({ head, session: sessionId, acks, body: trailing(struct({ id: u32, payload: rest })) });
export type Control = ValueOf<typeof control>;

/** Its length counts a final NUL, unless it is empty. */
const string = sized(
  u16,
  mapped(
    text(),
    (value) => value,
    (value) => value && `${value}\0`,
  ),
);

const method = constant(bytes(5), Buffer.of(0, 0, 0, 0, 2), 'key method');
const randoms = { random1: bytes(32), random2: bytes(32), options: string };

export const clientKeys = struct({
  method,
  preMaster: bytes(48),
  ...randoms,
  username: string,
  password: string,
  peerInfo: string,
});
export const serverKeys = struct({ method, ...randoms, more: rest });

export type ClientKeys = ValueOf<typeof clientKeys>;
export type ServerKeys = ValueOf<typeof serverKeys>;
