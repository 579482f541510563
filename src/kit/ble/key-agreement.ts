// Phase 2 of pairing, by Just Works, for either role. Core Specification, Vol 3, Part H, 2.3.5.
import { createECDH, randomBytes, timingSafeEqual } from 'node:crypto';
import { type DeviceAddress, joined, reversed } from './fields.ts';
import { c1, f4, f5, f6, s1, ZERO_KEY } from './pairing-crypto.ts';

export const SMP = {
  request: 1,
  response: 2,
  confirm: 3,
  random: 4,
  failed: 5,
  longTermKey: 6,
  keyId: 7,
  identityKey: 8,
  identityAddress: 9,
  securityRequest: 11,
  publicKey: 12,
  check: 13,
};

const REASONS = {
  'there is no out-of-band data': 2,
  'Just Works is not enough': 3,
  'the confirm value is wrong': 4,
  'pairing is not allowed': 5,
  'the key is too short': 6,
  'a command is not supported': 7,
  'no reason is given': 8,
  'it was tried too often': 9,
  'a command is malformed': 10,
  'the key check is wrong': 11,
  'the user did not confirm': 12,
};

export type Reason = keyof typeof REASONS;

/** Our reason to give up, which the peer is told. */
export class PairingRefused extends Error {
  readonly code: number;

  constructor(reason: Reason) {
    super(reason);
    this.code = REASONS[reason];
  }
}

export function reasonText(code: number | undefined): string {
  return Object.entries(REASONS).find(([, known]) => known === code)?.[0] ?? `reason ${code}`;
}

export interface Exchange {
  isInitiator: boolean;
  /** The two first commands, whole and as on the wire. */
  request: Buffer;
  response: Buffer;
  initiator: DeviceAddress;
  responder: DeviceAddress;
  /** Both reverse the value, so that it has its most significant byte first here. */
  send(code: number, value: Buffer): void;
  next(code: number, length: number): Promise<Buffer>;
}

/** The initiator speaks first, and the responder only once `check` has passed what it heard. */
async function swap(exchange: Exchange, code: number, ours: Buffer, check?: (theirs: Buffer) => void): Promise<Buffer> {
  if (exchange.isInitiator) exchange.send(code, ours);
  const theirs = await exchange.next(code, ours.length);
  check?.(theirs);
  if (!exchange.isInitiator) exchange.send(code, ours);
  return theirs;
}

function demand(isRight: boolean, reason: Reason): void {
  if (!isRight) throw new PairingRefused(reason);
}

/** Gives the short-term key. */
export async function agreeLegacy(exchange: Exchange): Promise<Buffer> {
  const { request, response, initiator, responder } = exchange;
  const confirm = (random: Buffer): Buffer => c1(random, reversed(request), reversed(response), initiator, responder);
  const ours = randomBytes(16);
  const promised = await swap(exchange, SMP.confirm, confirm(ours));
  const theirs = await swap(exchange, SMP.random, ours, (random) =>
    demand(timingSafeEqual(confirm(random), promised) && !random.equals(ours), 'the confirm value is wrong'),
  );
  return exchange.isInitiator ? s1(theirs, ours) : s1(ours, theirs);
}

/** Gives the long-term key. */
export async function agreeSecurely(exchange: Exchange): Promise<Buffer> {
  const { isInitiator, request, response, initiator: a, responder: b } = exchange;
  const pair = createECDH('prime256v1');
  const point = pair.generateKeys();
  const ourX = point.subarray(1, 33);
  let secret: Buffer = ZERO_KEY;
  // The wire has X and then Y, each reversed, so reversing the whole puts Y first.
  const theirKey = await swap(exchange, SMP.publicKey, joined(point.subarray(33), ourX), (key) => {
    demand(!key.subarray(32).equals(ourX), 'the key check is wrong');
    try {
      secret = pair.computeSecret(joined(4, key.subarray(32), key.subarray(0, 32)));
    } catch {
      throw new PairingRefused('the key check is wrong');
    }
  });
  const theirX = theirKey.subarray(32);
  const ours = randomBytes(16);
  if (!isInitiator) exchange.send(SMP.confirm, f4(ourX, theirX, ours));
  const promised = isInitiator && (await exchange.next(SMP.confirm, 16));
  const theirs = await swap(exchange, SMP.random, ours);
  demand(!promised || timingSafeEqual(f4(theirX, ourX, theirs), promised), 'the confirm value is wrong');
  const [na, nb] = isInitiator ? [ours, theirs] : [theirs, ours];
  const { macKey, longTermKey } = f5(secret, na, nb, a, b);
  const ea = f6(macKey, na, nb, ZERO_KEY, reversed(request.subarray(1, 4)), a, b);
  const eb = f6(macKey, nb, na, ZERO_KEY, reversed(response.subarray(1, 4)), b, a);
  await swap(exchange, SMP.check, isInitiator ? ea : eb, (check) =>
    demand(timingSafeEqual(check, isInitiator ? eb : ea), 'the key check is wrong'),
  );
  return longTermKey;
}
