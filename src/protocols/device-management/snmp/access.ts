// Who may talk to the agent. It is all settled in code, before any event.
import { z } from 'zod';
import { isSameSecret } from '../../../base/proofs.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { checked, Invalid, said } from '../../../kit/vocabulary.ts';
import { MAX_DATAGRAM_BYTES } from '../../../transport/udp.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { OtherEngines, ownEngine } from './engines.ts';
import {
  type CommunityMessage,
  MIN_MESSAGE_BYTES,
  NOTHING,
  readMessage,
  type Scoped,
  type UserMessage,
  writeCommunityMessage,
  writeUserMessage,
} from './messages.ts';
import { isConfirmed, type Pdu } from './pdu.ts';
import {
  checkLogin,
  type EngineTime,
  engineIdField,
  type Level,
  loginFields,
  REPORTS,
  type Report,
  STATISTICS,
  TIME_WINDOW_SECS,
  User,
} from './usm.ts';
import { communityField, communityIn } from './vocabulary.ts';

const userSchema = checked({ ...loginFields, read_only: z.boolean().optional() }, checkLogin);

export const params = {
  write_community: said(
    communityField().describe('It may set too. The default is private, unless `community` or `users` is given.'),
    ...communityIn(String.raw`(?:(?:read[\s/-])?write|rw)\s+`),
  ),
  community: said(
    communityField().describe(
      'It may read and send traps, and * is any. The default is public, unless `users` is given.',
    ),
    ...communityIn(String.raw`(?:(?:read(?:[\s-]only)?|ro)\s+)?`),
  ),
  trap_receiver: z.boolean().optional().describe('Take port 162, where traps go, in place of 161.'),
  trap_community: communityField().describe('For the traps that it sends. The default is public.'),
  users: z
    .record(z.string().min(1).max(32), z.union([z.string(), userSchema]).nullable())
    .optional()
    .describe(
      'For v3. Each name has a `password`, and may have `auth_protocol` (MD5, SHA, SHA-224 to SHA-512), `priv_password`, `priv_protocol` (AES, DES) and `read_only`. Text alone is the password for both SHA and AES, with privacy left to the peer. Null is a user with no authentication, who may only read.',
    ),
  engine_id: engineIdField.optional().describe('In hex. The default is a random one.'),
  max_message_size: z
    .int()
    .min(MIN_MESSAGE_BYTES)
    .max(MAX_DATAGRAM_BYTES)
    .default(8192)
    .describe('Of a response, in bytes.'),
};
export type Params = ParamsOf<typeof params>;

export function checkParams({ users = {} }: Params): void {
  for (const [name, login] of Object.entries(users)) {
    if (name === '*') throw new Invalid(['users'], 'must name each user, since SNMPv3 has no login without a name');
    if (typeof login === 'string' && login.length < 8)
      throw new Invalid(['users', name], 'needs a password of 8 characters or more, as SNMPv3 does');
  }
}

export function readCommunity({ community, users }: Params): string | undefined {
  return community ?? (users ? undefined : 'public');
}

/** A message that has been let in. */
export interface Call {
  pdu: Pdu;
  who: { version: 'v1' | 'v2c' | 'v3'; community?: string; user?: string };
  /** `nothing` is for a user who uses less security than it must. */
  may: 'nothing' | 'read' | 'write';
  maxBytes: number;
  wrap(response: Pdu): Buffer;
}

/** A message that has not. Discovery is no `problem`. */
interface Rebuff {
  problem: string | undefined;
  report?: Buffer;
}

interface Account {
  user: User;
  leastLevel: Level;
  mayWrite: boolean;
}

function accountOf(name: string, given: NonNullable<Params['users']>[string]): Account {
  const isPlain = typeof given === 'string';
  const login = userSchema.parse(isPlain ? { password: given, priv_password: given } : (given ?? {}));
  const user = new User(name, login);
  return { user, leastLevel: isPlain ? 1 : user.level, mayWrite: user.level > 0 && !login.read_only };
}

export class Access {
  readonly engine: () => EngineTime;
  #params: () => Params;
  #accounts = new WeakMap<Params, Map<string, Account>>();
  #senders = new OtherEngines();
  #counts = new Map<Report, number>();

  /** `current` is called for each message, since `users` can change while the server runs. */
  constructor(current: () => Params) {
    this.#params = current;
    this.engine = ownEngine(current().engine_id);
  }

  account(name: string): Account | undefined {
    const given = this.#params();
    const all =
      this.#accounts.get(given) ??
      new Map(Object.entries(given.users ?? {}).map(([one, login]) => [one, accountOf(one, login)]));
    this.#accounts.set(given, all);
    return all.get(name);
  }

  admit(data: Buffer): Call | Rebuff {
    const message = readMessage(data);
    return message.version === 'v3' ? this.#admitUser(message) : this.#admitCommunity(message);
  }

  #admitCommunity(message: CommunityMessage): Call | Rebuff {
    const given = this.#params();
    const { version, community, pdu } = message;
    const is = (wanted: string | undefined): boolean =>
      wanted === '*' || (wanted !== undefined && isSameSecret(community, wanted));
    const mayWrite = is(given.write_community ?? (given.community || given.users ? undefined : 'private'));
    if (!mayWrite && !is(readCommunity(given))) return { problem: 'it has the wrong community' };
    return {
      pdu,
      who: { version, community },
      may: mayWrite ? 'write' : 'read',
      maxBytes: given.max_message_size,
      wrap: (response) => writeCommunityMessage({ ...message, pdu: response }),
    };
  }

  /** RFC 3414, 3.2. The sender of a trap is the authoritative engine, and for all else we are. */
  #admitUser(message: UserMessage): Call | Rebuff {
    const { level, engineId, isReportable } = message;
    const own = this.engine();
    const isForUs = engineId.equals(own.engineId);
    if (!isForUs && (isReportable || engineId.length === 0)) return this.#rebuff(message, 'unknownEngineID');
    const account = this.account(message.userName.toString());
    if (!account) return this.#rebuff(message, 'unknownUserName');
    const { user } = account;
    if (level > user.level) return this.#rebuff(message, 'unsupportedSecLevel');
    if (level > 0 && !message.isSignedBy(user)) return this.#rebuff(message, 'wrongDigest');
    const isTimely = (): boolean =>
      isForUs
        ? message.boots === own.boots && Math.abs(message.time - own.time) <= TIME_WINDOW_SECS
        : this.#senders.isTimely(message);
    if (level > 0 && !isTimely()) return this.#rebuff(message, 'notInTimeWindow', user);
    let scoped: Scoped;
    try {
      scoped = message.open(user);
    } catch (error) {
      if (error instanceof PeerFault) return this.#rebuff(message, 'decryptionError');
      throw error;
    }
    if (!isForUs && isConfirmed(scoped.pdu)) return this.#rebuff(message, 'unknownEngineID');
    return {
      pdu: scoped.pdu,
      who: { version: 'v3', user: user.name },
      may: level < account.leastLevel ? 'nothing' : account.mayWrite ? 'write' : 'read',
      maxBytes: Math.min(message.maxBytes, this.#params().max_message_size),
      wrap: (pdu) => writeUserMessage({ ...message, ...this.engine(), isReportable: false }, { ...scoped, pdu }, user),
    };
  }

  /** Only a report about the time is signed, so that the peer can set its clock by it. */
  #rebuff(message: UserMessage, reason: Report, signer?: User): Rebuff {
    const value = ((this.#counts.get(reason) ?? 0) + 1) % 2 ** 32;
    this.#counts.set(reason, value);
    if (!message.isReportable) return { problem: reason };
    const engine = this.engine();
    const variables = [{ oid: `${STATISTICS}.${REPORTS.indexOf(reason) + 1}.0`, type: 'counter' as const, value }];
    const pdu: Pdu = {
      kind: 'Report',
      id: message.level < 2 ? message.open().pdu.id : 0,
      status: 0,
      index: 0,
      variables,
    };
    const header = { ...message, ...engine, level: signer ? 1 : 0, isReportable: false } as const;
    return {
      problem: reason === 'unknownEngineID' || signer ? undefined : reason,
      report: writeUserMessage(header, { contextEngine: engine.engineId, context: NOTHING, pdu }, signer),
    };
  }
}
