// RFC 7296, 3.
import {
  bytes,
  constant,
  list,
  named,
  reserved,
  rest,
  struct,
  u8,
  u16,
  u32,
  wholeLength,
} from '../../../wire/layout.ts';

export const VERSION = 0x20;
export const FLAG = { initiator: 0x08, response: 0x20 };
export const PAYLOAD = {
  SA: 33,
  KE: 34,
  IDi: 35,
  IDr: 36,
  AUTH: 39,
  NONCE: 40,
  NOTIFY: 41,
  DELETE: 42,
  VENDOR: 43,
  SK: 46,
};
export const IKE_PROTOCOL = 1;
export const SHARED_KEY = 2;
export const NOTIFY = {
  UNSUPPORTED_CRITICAL_PAYLOAD: 1,
  INVALID_SYNTAX: 7,
  NO_PROPOSAL_CHOSEN: 14,
  INVALID_KE_PAYLOAD: 17,
  AUTHENTICATION_FAILED: 24,
  NO_ADDITIONAL_SAS: 35,
  COOKIE: 16390,
  CHILDLESS_IKEV2_SUPPORTED: 16418,
};

export const ikePacket = struct({
  initiatorSpi: bytes(8),
  responderSpi: bytes(8),
  first: u8,
  version: u8,
  exchange: named(u8, { IKE_SA_INIT: 34, IKE_AUTH: 35, CREATE_CHILD_SA: 36, INFORMATIONAL: 37 }),
  flags: u8,
  id: u32,
  length: wholeLength(u32),
  body: rest,
});

/** Each names the type of the one after it. */
export const chainedPayload = struct({ next: u8, flags: u8, length: wholeLength(u16), body: rest });

const transform = struct({
  more: u8,
  gap: reserved(1),
  length: wholeLength(u16),
  type: u8,
  pad: reserved(1),
  id: u16,
  attributes: rest,
});

export const proposalList = list(
  struct({
    more: u8,
    gap: reserved(1),
    length: wholeLength(u16),
    number: u8,
    protocol: u8,
    spiSize: constant(u8, 0, 'SPI size'),
    transforms: list(transform, u8),
  }),
);

export const keyExchange = struct({ group: u16, gap: reserved(2), data: rest });
/** An identity, or a proof of one. */
export const typedData = struct({ type: u8, gap: reserved(3), data: rest });
/** `data` starts with the SPI, which the notifications that we read lack. */
export const notification = struct({ protocol: u8, spiSize: u8, type: named(u16, NOTIFY), data: rest });
