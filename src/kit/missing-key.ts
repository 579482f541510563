import { z } from 'zod';
import { clip } from '../base/text.ts';
import type { SeedValue } from '../stores/data/seed.ts';
import { putValue } from '../stores/keys/fill.ts';
import type { Keyspace, ValueType } from '../stores/keys/keyspace.ts';
import { type Bytes, toText } from '../stores/keys/reply.ts';
import type { Missing } from './peer.ts';

interface Invention {
  noun: string;
  schema: z.ZodType;
  read(invented: unknown): SeedValue;
}

function invention<T>(noun: string, schema: z.ZodType<T>, read: (invented: T) => SeedValue): Invention {
  return { noun, schema, read: read as Invention['read'] };
}

const some = <T extends z.ZodType>(item: T) => z.array(item).min(1);

const INVENTIONS: Record<ValueType, Invention> = {
  string: invention('the value', z.object({ value: z.string() }), ({ value }) => ({ type: 'string', value })),
  list: invention('the items of the list', z.object({ items: some(z.string()) }), ({ items }) => ({
    type: 'list',
    value: items,
  })),
  set: invention('the members of the set', z.object({ members: some(z.string()) }), ({ members }) => ({
    type: 'set',
    value: members,
  })),
  hash: invention(
    'the fields of the hash',
    z.object({ fields: some(z.object({ name: z.string(), value: z.string() })) }),
    ({ fields }) => ({ type: 'hash', value: fields.map(({ name, value }) => [name, value]) }),
  ),
  zset: invention(
    'the members of the sorted set',
    z.object({ members: some(z.object({ member: z.string(), score: z.number() })) }),
    ({ members }) => ({ type: 'zset', value: members.map(({ member, score }) => [member, score]) }),
  ),
};

/** The first of `keys` that never existed, for the model to invent. */
export function missingKey(db: Keyspace, keys: Bytes[], type: ValueType): Missing | undefined {
  const key = keys.find((name) => db.neverHeld(name));
  if (key === undefined) return undefined;
  const { noun, schema, read } = INVENTIONS[type];
  return {
    what: `${noun} at the key ${JSON.stringify(clip(toText(key), 200))}`,
    schema,
    keep(invented) {
      db.store.tick();
      if (db.neverHeld(key)) putValue(db, key, read(invented), 'the model');
      db.store.settle();
    },
  };
}
