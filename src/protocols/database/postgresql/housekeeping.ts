// What drivers send unasked. It is no event. The store answers it when it is on, and this file when it is not.
import { SqlError } from '../../../stores/postgres/frames.ts';
import { SERVER_VERSION } from '../../../stores/postgres/messages.ts';
import type { Result } from '../../../stores/postgres/result.ts';
import type { Statement, Token } from '../../../stores/postgres/statements.ts';
import type { Login } from './login.ts';
import type { Table } from './rows.ts';
import { FIXED, reports, settingOf } from './settings.ts';

const MAX_SETTINGS = 256;
const MAX_SETTING_LENGTH = 10_000;
const MAX_HEAD_TOKENS = 64;
const COMMANDS = /^(?:set|reset|savepoint|release|rollback|discard|deallocate)\b|^(?:close all|unlisten \*)$/;
const TAGS: Record<string, string> = { 'close all': 'CLOSE CURSOR ALL' };
const SPELLED: Record<string, string> = {
  'time zone': 'timezone',
  'transaction isolation level': 'transaction_isolation',
  names: 'client_encoding',
  schema: 'search_path',
};
const FACT = /^(?:pg_catalog \. )?(\w+)(?: \( ((?:[^()]* )?)\))?(?: as (\S+))?$/;
/** How drivers look up hstore, enums and array types. */
const TYPE_LOOKUP = /^select\b.{0,1000}?\bfrom\s+(?:pg_catalog\.)?pg_type\b/is;

export interface Facts extends Login {
  id: number;
  /** As they are now. `settings` are those of the login. */
  current: Map<string, string>;
}

/** Telling a chore's columns changes nothing. */
export interface Chore {
  columns?: Table['columns'];
  perform(parameters: readonly (string | null)[]): Result | Table;
}

/** The name that starts `tokens`, and the tokens after it. */
function settingIn(tokens: readonly Token[]): [string, Token[]] {
  for (const length of [3, 2, 1]) {
    const words = tokens.slice(0, length).map(({ value }) => value);
    if (Object.hasOwn(SPELLED, words.join(' '))) return [String(SPELLED[words.join(' ')]), tokens.slice(length)];
  }
  let end = 1;
  while (tokens[end]?.value === '.') end += 2;
  const name = tokens.slice(0, end).map(({ value }) => value);
  return [name.join('').toLowerCase(), tokens.slice(end)];
}

/** The setting that a SET gives a value, which is absent for DEFAULT. */
export function assignmentIn({ head }: Statement): { name: string; value?: string; local: boolean } {
  const scope = /^(?:session|local)$/.test(head[1]?.value ?? '') && head[2]?.value !== '.';
  const [name, rest] = settingIn(head.slice(scope ? 2 : 1));
  const tokens = rest.slice(/^(?:=|to)$/.test(rest[0]?.value ?? '') ? 1 : 0);
  const isDefault = tokens[0]?.kind === 'word' && tokens[0].value === 'default';
  const value = tokens.map(({ kind, value }) => (kind === 'symbol' && value === ',' ? ', ' : value)).join('');
  return { name, value: isDefault ? undefined : value, local: scope && head[1]?.value === 'local' };
}

function assign({ current, settings }: Facts, name: string, given: string | undefined): Buffer[] {
  if (FIXED.test(name)) throw new SqlError('55P02', `parameter "${name}" cannot be changed`);
  if ((!current.has(name) && current.size >= MAX_SETTINGS) || (name + given).length > MAX_SETTING_LENGTH)
    throw new SqlError('54000', 'too many settings, or one that is too long');
  const value = given ?? settings.get(name);
  if (value === undefined) current.delete(name);
  else current.set(name, value);
  return reports(current, name);
}

function command(statement: Statement, facts: Facts): Result {
  const { verb, outline, head } = statement;
  const tag = TAGS[outline] ?? (verb === 'discard' ? outline : verb).toUpperCase();
  if (outline === 'reset all') {
    facts.current.clear();
    for (const [name, value] of facts.settings) facts.current.set(name, value);
    return { tag, asides: reports(facts.current) };
  }
  if (verb === 'reset') return { tag, asides: assign(facts, settingIn(head.slice(1))[0], undefined) };
  if (verb !== 'set') return { tag };
  const { name, value, local } = assignmentIn(statement);
  return { tag, asides: local ? [] : assign(facts, name, value) };
}

type Fact = (facts: Facts, args: (string | null | undefined)[]) => unknown;

const FACTS: Record<string, [type: string, value: Fact]> = {
  version: ['text', () => `PostgreSQL ${SERVER_VERSION} on x86_64-pc-linux-gnu`],
  current_schema: ['name', () => 'public'],
  current_database: ['name', ({ database }) => database],
  current_catalog: ['name', ({ database }) => database],
  current_user: ['name', ({ user }) => user],
  session_user: ['name', ({ user }) => user],
  pg_backend_pid: ['int4', ({ id }) => id],
  pg_is_in_recovery: ['bool', () => false],
  pg_advisory_unlock_all: ['text', () => ''],
  current_setting: [
    'text',
    ({ current }, [name, missingOk]) => {
      const value = settingOf(current, String(name).toLowerCase());
      if (value !== undefined || missingOk === 'true') return value;
      throw new SqlError('42704', `unrecognized configuration parameter "${name}"`);
    },
  ],
  set_config: [
    'text',
    (facts, [name, value, local]) => {
      if (!/^t/.test(String(local))) assign(facts, String(name).toLowerCase(), value ?? undefined);
      return value;
    },
  ],
};

/** A SELECT of nothing but functions that tell of the server and the connection. */
function factsIn({ head, outline }: Statement, facts: Facts): Chore | undefined {
  if (!outline.startsWith('select ') || head.length >= MAX_HEAD_TOKENS) return undefined;
  const words = outline.split(' ');
  const items: { name: string; type: string; value: Fact; args: Token[] }[] = [];
  for (let from = 1, at = 1, depth = 0; at <= words.length; at++) {
    depth += Number(words[at] === '(') - Number(words[at] === ')');
    if (at < words.length && (words[at] !== ',' || depth > 0)) continue;
    const [, name = '', given = '', alias] = FACT.exec(words.slice(from, at).join(' ')) ?? [];
    const fact = Object.hasOwn(FACTS, name) ? FACTS[name] : undefined;
    if (!fact || !/^(?:(?:'|\$\d+|true|false|,) )*$/.test(given)) return undefined;
    const args = head.slice(words.indexOf('(', from) + 1, words.indexOf(')', from));
    const label = alias ? String(head[at - 1]?.value) : name;
    items.push({ name: label, type: fact[0], value: fact[1], args: args.filter(({ kind }) => kind !== 'symbol') });
    from = at + 1;
  }
  if (items.length === 0) return undefined;
  return {
    columns: items,
    perform(parameters) {
      const argument = ({ kind, value }: Token): string | null | undefined =>
        kind === 'parameter' ? parameters[Number(value.slice(1)) - 1] : value;
      return { columns: items, rows: [items.map(({ value, args }) => value(facts, args.map(argument)))] };
    },
  };
}

function fixed(name: string, type: string, rows: unknown[][]): Chore {
  const columns = [{ name, type }];
  return { columns, perform: () => ({ columns, rows }) };
}

export function choreIn(statement: Statement, facts: Facts): Chore | undefined {
  if (COMMANDS.test(statement.outline)) return { perform: () => command(statement, facts) };
  if (statement.verb === 'show') {
    const [name] = settingIn(statement.head.slice(1));
    const value = settingOf(facts.current, name);
    return value === undefined ? undefined : fixed(name, 'text', [[value]]);
  }
  return TYPE_LOOKUP.test(statement.text) ? fixed('oid', 'oid', []) : factsIn(statement, facts);
}
