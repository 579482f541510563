import { toBytes, toDocument, toDouble, toDuration, toInteger, toMoment, toText } from '../../values/convert.ts';
import type { Json } from '../../values/json.ts';
import type { Present, Type, Value } from '../../values/types.ts';
import type { Context, Term } from '../context.ts';
import { type Operation, strict } from '../terms.ts';

export type Definition = [least: number, most: number, build: (args: Term[], context: Context) => Operation | Term];
/** A key lists a function's names, with commas between. */
export type Definitions = Record<string, Definition>;

export const MANY = 999;

interface Readings {
  text: string;
  bytes: Buffer;
  count: number;
  integer: bigint;
  double: number;
  moment: string;
  duration: bigint;
  document: Json;
}
type Reading = keyof Readings;
type Read<R extends Reading[]> = { [I in keyof R]: Readings[R[I]] };

const READERS: Record<Reading, (value: Present, type: Type) => unknown> = {
  text: toText,
  bytes: toBytes,
  count: (value, type) => Number(toInteger(value, type)),
  integer: toInteger,
  double: toDouble,
  moment: (value, type) => toMoment(value, type) ?? undefined,
  duration: (value, type) => toDuration(value, type) ?? undefined,
  document: toDocument,
};

export const typeAt = (args: Term[], at: number): Type => (args[at] as Term).type;

/** Reads each argument as `readings` say. One that is NULL, or no date where a date is wanted, gives NULL. */
export function reading<const R extends Reading[]>(
  args: Term[],
  readings: R,
  type: Type,
  run: (...values: Read<R>) => Value,
): Operation {
  return strict(type, (...values) => {
    const read = values.map((value, at) => READERS[readings[at] as Reading](value, typeAt(args, at)));
    return read.includes(undefined) ? null : run(...(read as Read<R>));
  });
}

/** A function of one result type. Its last `optional` arguments may be left out, so `run` gives them defaults. */
export function plain<const R extends Reading[]>(
  readings: R,
  type: Type,
  run: (...values: Read<R>) => Value,
  optional = 0,
): Definition {
  return [readings.length - optional, readings.length, (args) => reading(args, readings, type, run)];
}
