import type { Keyspace, ValueType } from '../keyspace.ts';
import { type Bytes, fail, failure, failureOf, type Line, type Reply } from '../reply.ts';
import { BITS } from './bits.ts';
import { type Args, Blocked, type Definition, type Definitions, fitsArity, wrongArity } from './command.ts';
import { HASHES } from './hashes.ts';
import { KEYS } from './keys.ts';
import { LISTS } from './lists.ts';
import { SCANS } from './scans.ts';
import { SETS } from './sets.ts';
import { SORTED_ALGEBRA } from './sorted-algebra.ts';
import { SORTED_RANGES } from './sorted-ranges.ts';
import { SORTED_SETS } from './sorted-sets.ts';
import { STRINGS } from './strings.ts';

export interface Command extends Definition {
  name: string;
  /** What its keys hold, where it is for one type. */
  type: ValueType | undefined;
}

const { HSCAN, SSCAN, ZSCAN, ...KEY_SCANS } = SCANS;
const GROUPS: [ValueType | undefined, Definitions][] = [
  [undefined, { ...KEYS, ...KEY_SCANS }],
  ['string', { ...STRINGS, ...BITS }],
  ['hash', { ...HASHES, HSCAN }],
  ['list', LISTS],
  ['set', { ...SETS, SSCAN }],
  ['zset', { ...SORTED_SETS, ...SORTED_RANGES, ...SORTED_ALGEBRA, ZSCAN }],
];

/** The commands that need only a database, by their names in upper case. */
export const COMMANDS: ReadonlyMap<string, Command> = new Map(
  GROUPS.flatMap(([type, group]) => Object.entries(group).map(([name, one]) => [name, { ...one, name, type }])),
);

export function keysOf({ keys: [first, last, step] }: Pick<Command, 'keys'>, args: Bytes[]): Bytes[] {
  if (first === 0) return [];
  return args.slice(first - 1, last < 0 ? args.length + last + 1 : last).filter((_, index) => index % step === 0);
}

export function unknownCommand(name: Bytes, args: Bytes[]): Line {
  let shown = '';
  for (const arg of args) if (shown.length < 128) shown += `'${arg.slice(0, 128 - shown.length).split('\0')[0]}' `;
  return failure(`ERR unknown command '${name.slice(0, 128)}', with args beginning with: ${shown}`);
}

/** Throws what Redis refuses before it runs or queues a command. */
export function admit(db: Keyspace, command: Command, args: Bytes[]): void {
  if (!fitsArity(command.arity, args)) wrongArity(command.name);
  if (command.effect === 'grows' && !db.store.hasRoom())
    fail("command not allowed when used memory > 'maxmemory'.", 'OOM');
}

/** It goes between the store's `tick` and `settle`. */
export function runCommand(db: Keyspace, command: Command, args: Bytes[]): Reply | Blocked {
  try {
    admit(db, command, args);
    return command.run(db, args as Args);
  } catch (error) {
    return failureOf(error);
  }
}

export function runAtOnce(db: Keyspace, command: Command, args: Bytes[]): Reply {
  const reply = runCommand(db, command, args);
  return reply instanceof Blocked ? reply.atOnce : reply;
}
