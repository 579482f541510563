// A characteristic's value as people write it and read it: a number where its format is known, and otherwise bytes.
import { z } from 'zod';
import type { Fields } from '../../base/json.ts';
import { PeerFault } from '../../wire/fault.ts';
import { describeBytes, type Encoding, encodingField, toBytes } from '../bytes.ts';
import { Invalid } from '../vocabulary.ts';
import { MAX_VALUE_BYTES } from './att.ts';
import { decodeValue, encodeValue, type Format } from './values.ts';

export const valueFields = {
  value: z
    .union([z.string(), z.number()])
    .describe('A number where the characteristic holds one, such as a battery level. Otherwise text.'),
  encoding: encodingField.describe('hex or base64, to give the very bytes.'),
};

export const shownFields = {
  value: z.string().describe('The number where the format is known. Otherwise text if it is printable, or else hex.'),
  encoding: z.enum(['utf8', 'hex']).optional().describe('Absent for a number.'),
};

export interface GivenValue {
  value: string | number;
  encoding?: Encoding;
}

export function bytesOfValue({ value, encoding }: GivenValue, format: Format | undefined): Buffer {
  const text = String(value);
  const [first] = format ?? [];
  if (!format || !first || (encoding && encoding !== 'utf8')) {
    const bytes = toBytes(text, encoding, 'value');
    if (bytes.length > MAX_VALUE_BYTES) throw new Invalid(['value'], `is over ${MAX_VALUE_BYTES} bytes`);
    return bytes;
  }
  try {
    return encodeValue(format, { [first.name]: text.trim() === '' ? Number.NaN : Number(text) });
  } catch (error) {
    throw error instanceof RangeError ? new Invalid(['value'], error.message) : error;
  }
}

/** Undefined for a value that does not fit the format. */
export function decoded(bytes: Buffer, format: Format | undefined): Fields | undefined {
  try {
    return format && decodeValue(format, bytes);
  } catch (error) {
    if (error instanceof PeerFault) return undefined;
    throw error;
  }
}

/** It is shown as a number only if that number gives the same bytes back. */
export function shownValue(bytes: Buffer, format: Format | undefined): { value: string; encoding?: 'utf8' | 'hex' } {
  if (!format) {
    const { data, encoding } = describeBytes(bytes);
    return { value: data, encoding: encoding as 'utf8' | 'hex' };
  }
  const value = decoded(bytes, format)?.[String(format[0]?.name)];
  try {
    if (typeof value === 'number' && bytesOfValue({ value }, format).equals(bytes)) return { value: String(value) };
  } catch (error) {
    if (!(error instanceof Invalid)) throw error;
  }
  return { value: bytes.toString('hex'), encoding: 'hex' };
}
