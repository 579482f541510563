// What is around a PDU: a community (RFC 1157, RFC 1901), or the header of version 3 (RFC 3412, 6).
import { randomBytes } from 'node:crypto';
import { isSameProof } from '../../../base/proofs.ts';
import { MAX_DATAGRAM_BYTES } from '../../../transport/udp.ts';
import { BerReader, integer, octets, sequence } from '../../../wire/ber.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { type Pdu, readPdu, writePdu } from './pdu.ts';
import { type EngineTime, type Level, SALT_BYTES, type User } from './usm.ts';

const USM = 3;
const REPORTABLE = 4;
const LEVEL_FLAGS = [0, 1, 3];
const MAX_NAME_BYTES = 32;
export const MIN_MESSAGE_BYTES = 484;
export const NOTHING: Buffer = Buffer.alloc(0);

export interface CommunityMessage {
  version: 'v1' | 'v2c';
  community: string;
  pdu: Pdu;
}

export interface Scoped {
  contextEngine: Buffer;
  context: Buffer;
  pdu: Pdu;
}

interface Header extends EngineTime {
  id: number;
  level: Level;
  isReportable: boolean;
  userName: Buffer;
}

export interface UserMessage extends Header {
  version: 'v3';
  maxBytes: number;
  isSignedBy(user: User): boolean;
  /** It needs the user only if it is encrypted. */
  open(user?: User): Scoped;
}

function natural(reader: BerReader): number {
  const value = reader.integer();
  if (value < 0 || value >= 2 ** 31) throw new PeerFault('a number in the header is out of range');
  return value;
}

function readScoped(outer: BerReader): Scoped {
  const reader = outer.inside();
  const scoped = { contextEngine: reader.bytes(), context: reader.bytes(), pdu: readPdu(reader) };
  if (scoped.pdu.trap) throw new PeerFault('a trap of version 1 is in a message of version 3');
  if (Math.max(scoped.contextEngine.length, scoped.context.length) > MAX_NAME_BYTES)
    throw new PeerFault('a context is too long');
  return scoped;
}

function readUserMessage(data: Buffer, reader: BerReader): UserMessage {
  const header = reader.inside();
  const [id, maxBytes, [flags = 2]] = [natural(header), natural(header), header.bytes()];
  const level = LEVEL_FLAGS.indexOf(flags & 3) as Level;
  if (header.integer() !== USM) throw new PeerFault('a message has a security model other than USM');
  const security = new BerReader(reader.bytes()).inside();
  const engine = { engineId: security.bytes(), boots: natural(security), time: natural(security) };
  const [userName, digest, salt] = [security.bytes(), security.bytes(), security.bytes()];
  if (level < 0 || maxBytes < MIN_MESSAGE_BYTES || Math.max(userName.length, engine.engineId.length) > MAX_NAME_BYTES)
    throw new PeerFault('the header of a message is not valid');
  const body = level === 2 ? reader.bytes() : readScoped(reader);
  const digestAt = digest.byteOffset - data.byteOffset;
  return {
    version: 'v3',
    ...engine,
    id,
    maxBytes,
    level,
    userName,
    isReportable: Boolean(flags & REPORTABLE),
    isSignedBy: (user) =>
      isSameProof(digest, user.digest(engine.engineId, Buffer.from(data).fill(0, digestAt, digestAt + digest.length))),
    open(user) {
      if (!Buffer.isBuffer(body)) return body;
      if (user?.level !== 2) throw new PeerFault('a message cannot be decrypted');
      return readScoped(new BerReader(user.decrypt(engine, salt, body)));
    },
  };
}

export function readMessage(data: Buffer): CommunityMessage | UserMessage {
  const reader = new BerReader(data).inside();
  const number = reader.integer();
  if (number === 3) return readUserMessage(data, reader);
  if (number !== 0 && number !== 1) throw new PeerFault('a message has an unknown version');
  const [community, pdu] = [reader.text(), readPdu(reader)];
  const misfits = number === 0 ? ['GetBulkRequest', 'Inform', 'Trap', 'Report'] : ['TrapV1'];
  if (misfits.includes(pdu.kind)) throw new PeerFault(`a ${pdu.kind} is in a version that has none`);
  return { version: number === 0 ? 'v1' : 'v2c', community, pdu };
}

export function writeCommunityMessage({ version, community, pdu }: CommunityMessage): Buffer {
  return sequence([integer(version === 'v1' ? 0 : 1), octets(community), writePdu(pdu)]);
}

/** `user` signs and encrypts it, as far as its level asks. */
export function writeUserMessage(
  header: Header,
  { contextEngine, context, pdu }: Scoped,
  user: User | undefined,
): Buffer {
  const { id, level, isReportable, engineId, boots, time, userName } = header;
  const signer = level > 0 ? user : undefined;
  const salt = level === 2 ? randomBytes(SALT_BYTES) : NOTHING;
  const plain = sequence([octets(contextEngine), octets(context), writePdu(pdu)]);
  const body = signer && level === 2 ? octets(signer.encrypt(header, salt, plain)) : plain;
  const flags = Buffer.of(Number(LEVEL_FLAGS[level]) | (isReportable ? REPORTABLE : 0));
  const digest = Buffer.alloc(signer?.digestBytes ?? 0);
  const message = sequence([
    integer(3),
    sequence([integer(id), integer(MAX_DATAGRAM_BYTES), octets(flags), integer(USM)]),
    octets(sequence([octets(engineId), integer(boots), integer(time), octets(userName), octets(digest), octets(salt)])),
    body,
  ]);
  signer?.digest(engineId, message).copy(message, message.length - body.length - octets(salt).length - digest.length);
  return message;
}
