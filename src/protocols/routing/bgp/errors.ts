import { PeerFault } from '../../../wire/fault.ts';
import { decode, type Layout } from '../../../wire/layout.ts';

/** The codes and subcodes of a NOTIFICATION (RFC 4271 section 4.5, RFC 4486, RFC 6608 and RFC 7313). */
export const ERRORS = {
  'connection not synchronized': [1, 1],
  'bad message length': [1, 2],
  'bad message type': [1, 3],
  'malformed OPEN': [2, 0],
  'unsupported version': [2, 1],
  'bad peer AS': [2, 2],
  'bad BGP identifier': [2, 3],
  'unsupported optional parameter': [2, 4],
  'unacceptable hold time': [2, 6],
  'unsupported capability': [2, 7],
  'malformed attribute list': [3, 1],
  'unrecognized well-known attribute': [3, 2],
  'missing well-known attribute': [3, 3],
  'attribute flags error': [3, 4],
  'attribute length error': [3, 5],
  'invalid ORIGIN': [3, 6],
  'invalid NEXT_HOP': [3, 8],
  'optional attribute error': [3, 9],
  'invalid network field': [3, 10],
  'malformed AS_PATH': [3, 11],
  'hold timer expired': [4, 0],
  'unexpected message before OPEN': [5, 1],
  'unexpected message before KEEPALIVE': [5, 2],
  'unexpected message in Established': [5, 3],
  'maximum number of prefixes reached': [6, 1],
  'administrative shutdown': [6, 2],
  'peer de-configured': [6, 3],
  'administrative reset': [6, 4],
  'connection rejected': [6, 5],
  'other configuration change': [6, 6],
  'connection collision': [6, 7],
  'out of resources': [6, 8],
  'bad ROUTE-REFRESH length': [7, 1],
} as const;

export const CEASE = 6;
export type Problem = keyof typeof ERRORS;

export function describeError(code: number, subcode: number): string {
  const [name] = Object.entries(ERRORS).find(([, [a, b]]) => a === code && b === subcode) ?? [];
  return `NOTIFICATION ${code}/${subcode}${name ? ` (${name})` : ''}`;
}

/** A fault of the peer's, which it is told of in a NOTIFICATION. */
export class BgpFault extends PeerFault {
  readonly problem: Problem;
  readonly data: Buffer | undefined;

  constructor(problem: Problem, data?: Buffer) {
    const [code, subcode] = ERRORS[problem];
    super(`we sent ${describeError(code, subcode)}`);
    this.problem = problem;
    this.data = data;
  }
}

export function decodeOr<T>(layout: Layout<T>, bytes: Buffer, problem: Problem, data?: Buffer): T {
  try {
    return decode(layout, bytes);
  } catch (error) {
    throw error instanceof PeerFault ? new BgpFault(problem, data) : error;
  }
}
