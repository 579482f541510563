// Search filters, with LDAP's three truth values (RFC 4511, 4.5.1.7).
import type { Entry } from './entry.ts';
import { attributeKey, isAttributeName } from './names.ts';
import { DirectoryError } from './result.ts';
import { asInteger, comparable, comparablePart, dnKeysIn, isDnValued, typeOf, type Value } from './values.ts';

export type Filter =
  | { kind: 'and' | 'or' | 'not'; parts: Filter[] }
  | { kind: 'present'; name: string }
  | { kind: '=' | '>=' | '<=' | '~='; name: string; value: Value }
  | { kind: 'substrings'; name: string; initial: Value; any: Value[]; final: Value }
  | { kind: 'extensible'; name: string; rule: string; value: Value; inDn: boolean };

/** Undefined where the filter cannot tell, which matches nothing, also under a negation. */
type Test = (entry: Entry) => boolean | undefined;
type ValueTest = (value: Value, type: string) => boolean;

/** A search gives way to other peers only between entries, so the work on one is capped. The unit is a byte compared. */
const MAX_WORK_AN_ENTRY = 16_000_000;
const WORK_A_VALUE = 16;

class Meter {
  spent = 0;

  spend(work: number): true {
    this.spent += work;
    if (this.spent <= MAX_WORK_AN_ENTRY) return true;
    throw new DirectoryError('adminLimitExceeded', 'the filter takes too much work on one entry');
  }
}

const SUPERCLASSES = new Map(
  Object.entries({
    inetorgperson: ['organizationalperson', 'person'],
    user: ['organizationalperson', 'person'],
    organizationalperson: ['person'],
    residentialperson: ['person'],
  }),
);

/** Whether asking for `wanted`, such as `cn`, takes in the attribute `key`, such as `cn;lang-en`. */
export function covers(wanted: string, key: string): boolean {
  if (wanted === key || !key.includes(';')) return wanted === key;
  const [type, ...options] = wanted.split(';');
  return type === typeOf(key) && options.every((option) => key.split(';').includes(option));
}

/** With no name, it tries every attribute. `inList` may know at once whether a list has such a value. */
function anyValue(name: string, meter: Meter, test: ValueTest, inList?: (values: readonly Value[]) => boolean): Test {
  const wanted = attributeKey(name);
  return ({ attributes }) => {
    meter.spend(attributes.size);
    for (const [key, { values }] of attributes) {
      if (name && !covers(wanted, key)) continue;
      const type = typeOf(key);
      const passes = (value: Value): boolean => meter.spend(WORK_A_VALUE + value.length) && test(value, type);
      if (inList ? inList(values) : values.some(passes)) return true;
    }
    return false;
  };
}

function equalTo(asserted: Value): ValueTest {
  const forms = new Map<string, string>();
  return (value, type) => {
    const wanted = forms.get(type) ?? comparable(type, asserted);
    forms.set(type, wanted);
    const form = comparable(type, value);
    if (type !== 'objectclass') return form === wanted;
    return form === wanted || wanted === 'top' || Boolean(SUPERCLASSES.get(form)?.includes(wanted));
  };
}

/** Whole numbers are in their own order, and all else is in that of its text. */
function ordered(isAtLeast: boolean, asserted: Value, type: string): ValueTest {
  const [number, text] = [asInteger(asserted), comparable(type, asserted)];
  return (value) => {
    const held = number === undefined ? undefined : asInteger(value);
    const [left, right] = held === undefined || number === undefined ? [comparable(type, value), text] : [held, number];
    return isAtLeast ? left >= right : left <= right;
  };
}

function holding({ initial, any, final }: Filter & { kind: 'substrings' }, type: string): ValueTest {
  const [start = '', end = '', ...middle] = [initial, final, ...any].map((part) => comparablePart(type, part));
  return (value) => {
    const text = comparablePart(type, value).trim();
    let at = text.startsWith(start) ? start.length : -1;
    for (const part of middle) {
      const found = at < 0 ? -1 : text.indexOf(part, at);
      at = found < 0 ? -1 : found + part.length;
    }
    return at >= 0 && text.length - end.length >= at && text.endsWith(end);
  };
}

function byRule(rule: string, asserted: Value): ValueTest | undefined {
  const mask = asInteger(asserted) ?? 0n;
  const bits = (value: Value): bigint => (asInteger(value) ?? 0n) & mask;
  if (!rule) return equalTo(asserted);
  if (/^(?:caseExact(?:IA5)?Match|octetStringMatch|2\.5\.13\.(?:5|17))$/i.test(rule))
    return (value) => value === asserted;
  if (/^(?:caseIgnore(?:IA5)?Match|2\.5\.13\.2)$/i.test(rule)) {
    const isEqual = equalTo(asserted);
    return (value) => isEqual(value, '');
  }
  if (/^(?:integerBitAndMatch|1\.2\.840\.113556\.1\.4\.803)$/i.test(rule)) return (value) => bits(value) === mask;
  if (/^(?:integerBitOrMatch|1\.2\.840\.113556\.1\.4\.804)$/i.test(rule)) return (value) => bits(value) !== 0n;
  return undefined;
}

function extensible({ name, rule, value, inDn }: Filter & { kind: 'extensible' }, meter: Meter): Test {
  const test = byRule(rule, value);
  if (!test) return () => undefined;
  const [inAttributes, wanted] = [anyValue(name, meter, test), attributeKey(name)];
  const inPair = ([type, held]: [string, string]): boolean =>
    (!name || attributeKey(type) === wanted) && test(held, attributeKey(type));
  return (entry) => inAttributes(entry) || (inDn && entry.dn.some(({ pairs }) => pairs.some(inPair)));
}

function joined(kind: 'and' | 'or' | 'not', tests: Test[]): Test {
  const decisive = kind === 'or';
  return (entry) => {
    let result: boolean | undefined = !decisive;
    for (const test of tests) {
      const one = test(entry);
      if (one === undefined) result = undefined;
      else if (one === decisive) return kind !== 'and';
    }
    return kind === 'not' && result ? false : result;
  };
}

function compiled(filter: Filter, meter: Meter): Test {
  if ('parts' in filter)
    return joined(
      filter.kind,
      filter.parts.map((part) => compiled(part, meter)),
    );
  if (filter.kind === 'extensible') return extensible(filter, meter);
  const { name } = filter;
  if (!isAttributeName(name)) return () => undefined;
  const type = typeOf(attributeKey(name));
  // Clients ask for everything this way, so it holds for an entry with no class too.
  if (filter.kind === 'present') return type === 'objectclass' ? () => true : anyValue(name, meter, () => true);
  if (filter.kind === 'substrings') return anyValue(name, meter, holding(filter, type));
  if (filter.kind === '>=' || filter.kind === '<=')
    return anyValue(name, meter, ordered(filter.kind === '>=', filter.value, type));
  const key = isDnValued(type) ? comparable(type, filter.value) : undefined;
  return anyValue(
    name,
    meter,
    equalTo(filter.value),
    key === undefined ? undefined : (values) => dnKeysIn(values).has(key),
  );
}

export function compileFilter(filter: Filter): Test {
  const meter = new Meter();
  const test = compiled(filter, meter);
  return (entry) => {
    meter.spent = 0;
    return test(entry);
  };
}

/** The tests of single attributes, however they are joined. */
export function leavesOfFilter(filter: Filter): Exclude<Filter, { parts: unknown }>[] {
  return 'parts' in filter ? filter.parts.flatMap(leavesOfFilter) : [filter];
}
