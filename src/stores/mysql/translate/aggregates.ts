// Aggregate and window functions. SQLite gathers the values, and a callback finishes where MySQL's rules differ.
import { fail, unsupported } from '../errors.ts';
import type { Call, Ordering, Window } from '../syntax/tree.ts';
import { toJson, toText } from '../values/convert.ts';
import { add, type Decimal, divide, parseDecimal } from '../values/decimal.ts';
import { formatJson, type Json, parseJson } from '../values/json.ts';
import { DOUBLE, INT, JSON_TYPE, type Present, TEXT, type Type, UNSIGNED, unify, type Value } from '../values/types.ts';
import { settingOf } from '../variables.ts';
import { divisionIncrement, exactValue, finite, numericType } from './arithmetic.ts';
import { keyMaker, keyOf, order, sortKeyOf } from './comparison.ts';
import type { Context, Scope, Term } from './context.ts';
import { translate } from './expression.ts';
import { apply, coerce, sqlOf, strict } from './terms.ts';

interface Gathering {
  context: Context;
  call: Call;
  args: Term[];
  first: Term;
  /** SQLite's own aggregate over these terms. */
  native(name: string, type: Type, terms: Term[], distinct?: boolean): Term;
  /** Hands `finish` the group's texts that are not NULL, in order. */
  collect(text: Term, type: Type, finish: (texts: string[]) => Value): Term;
}

export function orderSql(scope: Scope, orderings: Ordering[]): string {
  const keys = orderings.map(
    ({ by, descending }) => `${sortSql(scope.context, translate(scope, by))}${descending ? ' DESC' : ''}`,
  );
  return keys.length > 0 ? ` ORDER BY ${keys.join(', ')}` : '';
}

/** SQLite would take a constant integer for a column's position. */
export function sortSql(context: Context, term: Term): string {
  return sortKeyOf(context, term).sql ?? 'NULL';
}

function windowSql(scope: Scope, window: Window): string {
  const base = window.base
    ? (scope.windows?.get(window.base.toLowerCase()) ?? fail(3579, `Window name '${window.base}' is not defined.`))
    : window;
  if (base !== window && base.base) unsupported('a window that builds on two others');
  const partition = base.partition.map((by) => sortSql(scope.context, translate(scope, by))).join(', ');
  const frame = window.frame || base.frame;
  const orderings = window.order.length > 0 ? window.order : base.order;
  if (/^RANGE.*\d/.test(frame) && orderings.some(({ by }) => !/int|double/.test(translate(scope, by).type.kind))) {
    unsupported('a RANGE frame with an offset, on anything but integers and doubles');
  }
  return ` OVER (${partition && `PARTITION BY ${partition}`}${orderSql(scope, orderings)} ${frame})`;
}

function sum({ context, call, first, native, collect }: Gathering): Term {
  const input = numericType(first.type);
  const averages = call.name === 'AVG';
  if (input.kind === 'double') return native(call.name, DOUBLE, [coerce(context, first, DOUBLE)], call.distinct);
  const own = input.kind === 'int' ? 0 : input.scale;
  const type: Type = {
    kind: 'decimal',
    scale: own === undefined || !averages ? own : Math.min(30, own + divisionIncrement(context)),
  };
  const number = coerce(context, first, input);
  const text = apply(context, strict(TEXT, String), [number]);
  return collect(text, type, (all) => {
    const texts = call.distinct ? [...new Set(all)] : all;
    if (texts.length === 0) return null;
    const total = texts.reduce<Decimal>((running, item) => add(running, parseDecimal(item)), { units: 0n, scale: 0 });
    return exactValue(
      averages ? divide(total, { units: BigInt(texts.length), scale: 0 }, type.scale ?? 4) : total,
      type,
    );
  });
}

function extreme({ context, call, first, native, collect }: Gathering): Term {
  const type = unify([first.type]);
  const key = keyMaker(type);
  if (!key) return native(call.name, type, [first]);
  const sign = call.name === 'MIN' ? -1 : 1;
  return collect(apply(context, strict(TEXT, String), [first]), type, (texts) => {
    let best: [Present, string] | undefined;
    for (const text of texts) {
      const candidate = key(text);
      if (!best || sign * order(candidate, best[0]) > 0) best = [candidate, text];
    }
    return !best ? null : type.kind === 'decimal' ? exactValue(parseDecimal(best[1]), type) : best[1];
  });
}

function count({ context, call, args, native }: Gathering): Term {
  const keys = call.distinct ? args.map((term) => keyOf(context, term)) : args;
  if (keys.length <= 1) return native('count', INT, keys, call.distinct);
  if (!call.distinct) fail(1582, "Incorrect parameter count in the call to native function 'COUNT'");
  return native(
    'count',
    INT,
    [
      apply(
        context,
        strict(TEXT, (...values) => JSON.stringify(values.map(String))),
        keys,
      ),
    ],
    true,
  );
}

function groupConcat({ context, call, args, collect }: Gathering): Term {
  if (args.some(({ type }) => type.kind === 'blob')) unsupported('GROUP_CONCAT of binary strings');
  const joined = strict(TEXT, (...values) =>
    values.map((value, at) => toText(value, (args[at] as Term).type)).join(''),
  );
  const type: Type = { kind: 'text', exact: args.some((term) => term.type.exact) };
  const most = Number(settingOf(context.session.settings, 'group_concat_max_len'));
  const key = keyMaker(type) ?? String;
  return collect(apply(context, joined, args), type, (all) => {
    const seen = new Set<Present>();
    const texts = call.distinct ? all.filter((text) => seen.size < seen.add(key(text)).size) : all;
    const result = texts.join(call.separator ?? ',');
    if (result.length > most) context.warn('Warning', 1260, 'A row was cut by GROUP_CONCAT()');
    return texts.length === 0 ? null : result.slice(0, most);
  });
}

function gatherJson({ context, call, args, collect }: Gathering): Term {
  const row = (...values: Value[]): string =>
    formatJson(values.map((value, at) => toJson(value, (args[at] as Term).type)));
  return collect(apply(context, { type: TEXT, run: row }, args), JSON_TYPE, (texts) => {
    const rows = texts.map((text) => parseJson(text) as [Json, Json]);
    if (rows.length === 0) return null;
    if (call.name === 'JSON_ARRAYAGG') return formatJson(rows.map(([item]) => item));
    const nameOf = (key: Json): string =>
      key === null
        ? fail(3158, 'JSON documents may not contain NULL member names.')
        : typeof key === 'string'
          ? key
          : formatJson(key);
    return formatJson(new Map(rows.map(([key, value]) => [nameOf(key), value])));
  });
}

function spread({ context, call, first, collect }: Gathering): Term {
  return collect(apply(context, strict(TEXT, String), [coerce(context, first, DOUBLE)]), DOUBLE, (texts) => {
    const divisor = texts.length - (call.name.endsWith('SAMP') ? 1 : 0);
    if (divisor <= 0) return null;
    const mean = texts.reduce((total, text) => total + Number(text), 0) / texts.length;
    const variance = texts.reduce((total, text) => total + (Number(text) - mean) ** 2, 0) / divisor;
    return finite(call.name.startsWith('STD') ? Math.sqrt(variance) : variance);
  });
}

function bits({ context, call, first, collect }: Gathering): Term {
  const combine = (a: bigint, b: bigint): bigint =>
    call.name === 'BIT_OR' ? a | b : call.name === 'BIT_XOR' ? a ^ b : a & b;
  return collect(apply(context, strict(TEXT, String), [coerce(context, first, INT)]), UNSIGNED, (texts) =>
    BigInt.asUintN(64, texts.map(BigInt).reduce(combine, call.name === 'BIT_AND' ? -1n : 0n)),
  );
}

function rank({ call, args, native }: Gathering): Term {
  return native(call.name, /PERCENT|CUME/.test(call.name) ? DOUBLE : INT, args);
}

function neighbour({ context, call, args, native }: Gathering): Term {
  const type = unify(args.filter((_, at) => at !== 1).map((term) => term.type));
  return native(
    call.name,
    type,
    args.map((term, at) => coerce(context, term, at === 1 ? INT : type)),
  );
}

type Entry = [build: (gathering: Gathering) => Term, least: number, most: number];
const named = (names: string, ...entry: Entry): [string, Entry][] => names.split(' ').map((name) => [name, entry]);
const AGGREGATES = new Map([
  ...named('COUNT', count, 0, 64),
  ...named('SUM AVG', sum, 1, 1),
  ...named('MIN MAX', extreme, 1, 1),
  ...named('GROUP_CONCAT', groupConcat, 1, 64),
  ...named('JSON_ARRAYAGG', gatherJson, 1, 1),
  ...named('JSON_OBJECTAGG', gatherJson, 2, 2),
  ...named('STD STDDEV STDDEV_POP STDDEV_SAMP VARIANCE VAR_POP VAR_SAMP', spread, 1, 1),
  ...named('BIT_AND BIT_OR BIT_XOR', bits, 1, 1),
  ...named('ROW_NUMBER RANK DENSE_RANK PERCENT_RANK CUME_DIST', rank, 0, 0),
  ...named('NTILE', rank, 1, 1),
  ...named('LAG LEAD', neighbour, 1, 3),
  ...named('FIRST_VALUE LAST_VALUE', neighbour, 1, 1),
  ...named('NTH_VALUE', neighbour, 2, 2),
]);

export function translateAggregate(outer: Scope, call: Call): Term | undefined {
  const entry = AGGREGATES.get(call.name);
  if (!entry) return undefined;
  const [build, least, most] = entry;
  if (call.args.length < least || call.args.length > most)
    fail(1582, `Incorrect parameter count in the call to native function '${call.name}'`);
  if (!outer.gathers || /^(where|on) /.test(outer.clause)) fail(1111, 'Invalid use of group function');
  if (!call.over) outer.gathers.seen = true;
  const scope = { ...outer, outputsFirst: false };
  const { context } = scope;
  const args = call.args.map((arg) => translate(scope, arg));
  const over = call.over ? windowSql(scope, call.over) : '';
  const orderings = call.order?.map((item) =>
    item.by.kind === 'number' ? { ...item, by: call.args[Number(item.by.text) - 1] ?? item.by } : item,
  );
  const native: Gathering['native'] = (name, type, terms, distinct) => ({
    type,
    sql: `${name}(${distinct ? 'DISTINCT ' : ''}${terms.map(sqlOf).join(', ')}${orderSql(scope, orderings ?? [])})${over}`,
  });
  const collect: Gathering['collect'] = (text, type, finish) => {
    // SQLite saw only a NUL's stand-in, so it has not escaped it.
    const read = (list: Value): string[] =>
      (JSON.parse(String(list).replaceAll('\0', '\\u0000')) as (string | null)[]).filter((item) => item !== null);
    return apply(context, { type, run: (list) => finish(read(list)) }, [native('json_group_array', TEXT, [text])]);
  };
  return build({ context, call, args, first: args[0] as Term, native, collect });
}
