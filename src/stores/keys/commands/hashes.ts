import type { Keyspace } from '../keyspace.ts';
import { addFloats, addIntegers, float, int64 } from '../numbers.ts';
import { type Bytes, fail, mapOf, OK, pairsOf } from '../reply.ts';
import { countIf, type Definitions, grows, reads, writes, wrongArity } from './command.ts';
import { sample, sampleOptions } from './sampling.ts';

const EMPTY: ReadonlyMap<Bytes, Bytes> = new Map();

function fieldsAt(db: Keyspace, key: Bytes): ReadonlyMap<Bytes, Bytes> {
  return db.get(key, 'hash')?.fields ?? EMPTY;
}

/** Gives how many of the fields are new. */
function setFields(db: Keyspace, key: Bytes, pairs: Bytes[]): number {
  const hash = db.open(key, 'hash');
  const before = hash.size;
  for (let at = 0; at < pairs.length; at += 2) hash.set(pairs[at] as Bytes, pairs[at + 1] as Bytes);
  db.changed(key);
  return hash.size - before;
}

export const HASHES: Definitions = {
  HSET: grows(-4, (db, [key, ...pairs]) => (pairs.length % 2 ? wrongArity('hset') : setFields(db, key, pairs))),
  HMSET: grows(-4, (db, [key, ...pairs]) => {
    if (pairs.length % 2) wrongArity('hmset');
    setFields(db, key, pairs);
    return OK;
  }),
  HSETNX: grows(4, (db, [key, field, value]) =>
    fieldsAt(db, key).has(field) ? 0 : setFields(db, key, [field, value]),
  ),
  HGET: reads(3, (db, [key, field]) => fieldsAt(db, key).get(field) ?? null),
  HMGET: reads(-3, (db, [key, ...fields]) => fields.map((field) => fieldsAt(db, key).get(field) ?? null)),
  HGETALL: reads(2, (db, [key]) => mapOf([...fieldsAt(db, key)].flat())),
  HKEYS: reads(2, (db, [key]) => [...fieldsAt(db, key).keys()]),
  HVALS: reads(2, (db, [key]) => [...fieldsAt(db, key).values()]),
  HLEN: reads(2, (db, [key]) => fieldsAt(db, key).size),
  HEXISTS: reads(3, (db, [key, field]) => Number(fieldsAt(db, key).has(field))),
  HSTRLEN: reads(3, (db, [key, field]) => fieldsAt(db, key).get(field)?.length ?? 0),
  HDEL: writes(-3, (db, [key, ...fields]) => {
    const hash = db.get(key, 'hash');
    const count = countIf(fields, (field) => hash?.delete(field));
    if (count > 0) db.changed(key);
    return count;
  }),
  HINCRBY: grows(4, (db, [key, field, amount]) => {
    const by = int64(amount);
    const sum = addIntegers(int64(fieldsAt(db, key).get(field) ?? '0', 'hash value is not an integer'), by);
    setFields(db, key, [field, String(sum)]);
    return sum;
  }),
  HINCRBYFLOAT: grows(4, (db, [key, field, amount]) => {
    const by = float(amount);
    if (!Number.isFinite(by)) fail('value is NaN or Infinity');
    const sum = addFloats(float(fieldsAt(db, key).get(field) ?? '0', 'hash value is not a float'), by);
    setFields(db, key, [field, sum]);
    return sum;
  }),
  HRANDFIELD: reads(-2, (db, args) => {
    if (args.length === 1) return sample([...fieldsAt(db, args[0]).keys()], 1)[0] ?? null;
    const { count, flagged } = sampleOptions(args, 'WITHVALUES');
    const picked = sample([...fieldsAt(db, args[0])], count);
    return flagged ? pairsOf(picked.flat()) : picked.map(([field]) => field);
  }),
};
