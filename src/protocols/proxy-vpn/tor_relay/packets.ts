// The bodies of cells, from tor-spec and cert-spec.
import { bytes, constant, list, named, reserved, rest, sized, struct, u8, u16, u32 } from '../../../wire/layout.ts';

export const BODY_BYTES = 509;
export const MAX_DATA_BYTES = 498;
export const CELL = {
  CREATE: 1,
  RELAY: 3,
  DESTROY: 4,
  CREATE_FAST: 5,
  CREATED_FAST: 6,
  VERSIONS: 7,
  NETINFO: 8,
  RELAY_EARLY: 9,
  CREATE2: 10,
  CREATED2: 11,
  VPADDING: 128,
  CERTS: 129,
  AUTH_CHALLENGE: 130,
};
export const DESTROY_REASON = { PROTOCOL: 1, RESOURCELIMIT: 5, CONNECTFAILED: 6 };
export const END_REASON = { EXITPOLICY: 4, DONE: 6, INTERNAL: 10, RESOURCELIMIT: 11, TORPROTOCOL: 13 };
const RELAY = {
  BEGIN: 1,
  DATA: 2,
  END: 3,
  CONNECTED: 4,
  SENDME: 5,
  EXTEND: 6,
  RESOLVE: 11,
  BEGIN_DIR: 13,
  EXTEND2: 14,
};

export const versions = list(u16);
export const certs = list(struct({ type: u8, body: sized(u16, rest) }), u8);
export const authChallenge = struct({ challenge: bytes(32), methods: list(u16, u16) });
const address = struct({ type: u8, value: sized(u8, rest) });
export const netinfo = struct({ time: u32, theirs: address, ours: list(address, u8) });
export const create2 = struct({ type: named(u16, { ntor: 2 }), data: sized(u16, rest) });
export const created2 = sized(u16, rest);
export const ntorRequest = struct({ fingerprint: bytes(20), onionKey: bytes(32), clientKey: bytes(32) });

/** `recognized` and `digest` are zeros here, since the circuit's keys fill in and check them. */
export const relayMessage = struct({
  command: named(u8, RELAY),
  recognized: reserved(2),
  stream: u16,
  digest: reserved(4),
  data: sized(u16, rest),
});
export const provenSendme = struct({ version: constant(u8, 1, 'SENDME version'), digest: sized(u16, rest) });

/** The signature follows it. */
export const edCertificate = struct({
  version: constant(u8, 1, 'certificate version'),
  type: u8,
  expiryHours: u32,
  keyType: u8,
  key: bytes(32),
  extensions: list(struct({ length: u16, type: u8, flags: u8, signer: bytes(32) }), u8),
});
