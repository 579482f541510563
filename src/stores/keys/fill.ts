import { RunError } from '../../base/errors.ts';
import { clip, oneLine } from '../../base/text.ts';
import type { Seed, SeedKey, SeedScript, SeedValue } from '../data/seed.ts';
import { splitLine } from './command-line.ts';
import { COMMANDS, runAtOnce, unknownCommand } from './commands/table.ts';
import { type Keyspace, MAX_STRING_BYTES } from './keyspace.ts';
import { type Bytes, failure, failureOf, fromText, isFailure, OK, type Reply, toText } from './reply.ts';
import type { KeyStore } from './store.ts';

const FULL = 'the store is full. Raise max_store_mb';

/** Replaces what a key holds. */
export function putValue(db: Keyspace, key: Bytes, item: SeedValue, source: string): void {
  const refuse = (problem: string): never => {
    throw new RunError(`${source}: cannot load the key ${JSON.stringify(clip(toText(key), 64))}: ${problem}.`);
  };
  if (item.type === 'string') {
    const value = fromText(item.value);
    if (value.length > MAX_STRING_BYTES) refuse(`its value is over ${MAX_STRING_BYTES} bytes`);
    db.put(key, 'string', value);
  } else {
    if (db.entry(key)) db.delete(key);
    if (item.value.length === 0) return;
    if (item.type === 'hash') {
      const hash = db.open(key, 'hash');
      for (const [field, value] of item.value) hash.set(fromText(field), fromText(value));
    } else if (item.type === 'zset') {
      if (item.value.some(([, score]) => Number.isNaN(score))) refuse('a score is not a number');
      const zset = db.open(key, 'zset');
      for (const [member, score] of item.value) zset.set(fromText(member), score);
    } else if (item.type === 'list') db.open(key, 'list').replace(item.value.map(fromText));
    else {
      const set = db.open(key, 'set');
      for (const member of item.value) set.add(fromText(member));
    }
    db.changed(key);
  }
  if (!db.store.hasRoom()) {
    db.delete(key);
    refuse(FULL);
  }
}

function putKey(db: Keyspace, item: SeedKey): void {
  const key = fromText(item.key);
  if (item.onlyIfAbsent && !db.neverHeld(key)) return;
  putValue(db, key, item, item.source);
  if (item.ttlSecs !== undefined && db.entry(key)) db.expire(key, db.store.now + Math.round(item.ttlSecs * 1000));
}

function runScript(store: KeyStore, { source, text }: SeedScript): void {
  let db = store.main;
  const run = ([first = '', ...args]: Bytes[]): Reply => {
    const name = first.toUpperCase();
    // Nothing else runs during a script, so it is a transaction already.
    if (name === 'MULTI' || name === 'EXEC') return OK;
    if (name !== 'SELECT') {
      const command = COMMANDS.get(name);
      return command ? runAtOnce(db, command, args) : unknownCommand(first, args);
    }
    try {
      db = store.database(args.join(' '));
      return OK;
    } catch (error) {
      return failureOf(error);
    }
  };
  for (const [index, line] of text.split('\n').entries()) {
    if (/^\s*(#|$)/.test(line)) continue;
    const words = splitLine(fromText(line));
    const reply = words ? run(words) : failure('unbalanced quotes');
    if (!isFailure(reply)) continue;
    const problem = reply.text.startsWith('OOM') ? FULL : oneLine(toText(reply.text.replace(/^ERR /, '')).trim());
    throw new RunError(`${source}, line ${index + 1}: ${problem}`);
  }
}

export function fillKeys(store: KeyStore, seed: Seed): void {
  for (const item of seed) {
    if (item.kind === 'key') putKey(store.main, item);
    else if (item.kind === 'script') runScript(store, item);
    else if (item.kind === 'table')
      throw new RunError(`${item.source}: "${item.name}" is a table, and this store holds keys.`);
    else throw new RunError(`${item.source} holds no keys.`);
  }
}
