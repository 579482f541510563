// The wrapping of a login's tokens (RFC 4178), with NTLM as its one mechanism.
import { TAG as BER, BerReader, element } from '../../../wire/ber.ts';
import { PeerFault } from '../../../wire/fault.ts';

const TAG = { ...BER, GSS: 0x60, FIELD: 0xa0 } as const;
export const STATE = { COMPLETED: 0, INCOMPLETE: 1 } as const;

function der(tag: number, ...parts: Buffer[]): Buffer {
  return element(tag, parts);
}

const SPNEGO = der(TAG.OID, Buffer.from('2b0601050502', 'hex'));
const NTLM = der(TAG.OID, Buffer.from('2b06010401823702020a', 'hex'));
export const MECHANISMS = der(TAG.SEQUENCE, NTLM);

/** The contents of the elements that stand side by side in `bytes`, by tag. */
function elementsIn(bytes: Buffer | undefined): Map<number, Buffer> {
  return new Map(new BerReader(bytes ?? Buffer.alloc(0)).all((reader, tag) => [tag, reader.bytes(tag)]));
}

function octets(field: number, value: Buffer | undefined): Buffer[] {
  return value ? [der(TAG.FIELD + field, der(TAG.OCTETS, value))] : [];
}

/** With no token, it is the server's offer. */
export function firstToken(token?: Buffer): Buffer {
  return der(TAG.GSS, SPNEGO, der(TAG.FIELD, der(TAG.SEQUENCE, der(TAG.FIELD, MECHANISMS), ...octets(2, token))));
}

export function nextToken({ state, token, mic }: { state?: number; token?: Buffer; mic?: Buffer }): Buffer {
  const fields = [
    ...(state === undefined ? [] : [der(TAG.FIELD, der(TAG.ENUMERATED, Buffer.of(state)))]),
    ...(state === STATE.INCOMPLETE ? [der(TAG.FIELD + 1, NTLM)] : []),
  ];
  return der(TAG.FIELD + 1, der(TAG.SEQUENCE, ...fields, ...octets(2, token), ...octets(3, mic)));
}

/** Only a first token has `mechanisms`. */
export function unwrap(bytes: Buffer): { mechanisms?: Buffer; token?: Buffer; mic?: Buffer } {
  const outer = elementsIn(bytes);
  const first = elementsIn(outer.get(TAG.GSS)).get(TAG.FIELD);
  const sequence = elementsIn(first ?? outer.get(TAG.FIELD + 1)).get(TAG.SEQUENCE);
  if (!sequence) throw new PeerFault('a login token is not SPNEGO');
  const fields = elementsIn(sequence);
  const [token, mic] = [2, 3].map((field) => elementsIn(fields.get(TAG.FIELD + field)).get(TAG.OCTETS));
  return { mechanisms: first && fields.get(TAG.FIELD), token, mic };
}
