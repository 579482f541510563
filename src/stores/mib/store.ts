import { FieldError, RunError } from '../../base/errors.ts';
import { isFields } from '../../base/json.ts';
import { countWhile } from '../../base/sorted.ts';
import { namedValues, recordsIn } from '../data/named-values.ts';
import type { Seed } from '../data/seed.ts';
import type { Store, StoreKind } from '../store.ts';
import { compareOids, isUnder, parseOid } from './oid.ts';
import { normalValue, TYPES, type Variable } from './variable.ts';
import { readWalk } from './walk-text.ts';

const ENTRY_BYTES = 160;
const SYSTEM = '1.3.6.1.2.1.1';
export const UPTIME = `${SYSTEM}.3.0`;
/** The enterprise number for documentation (RFC 5612). */
export const EXAMPLE_ENTERPRISE = '1.3.6.1.4.1.32473';

const SYSTEM_GROUP: Variable[] = [
  { oid: `${SYSTEM}.1.0`, type: 'string', value: 'SNMP agent' },
  { oid: `${SYSTEM}.2.0`, type: 'oid', value: EXAMPLE_ENTERPRISE },
  { oid: UPTIME, type: 'timeticks', value: 0 },
  { oid: `${SYSTEM}.4.0`, type: 'string', value: '' },
  { oid: `${SYSTEM}.5.0`, type: 'string', value: 'agent' },
  { oid: `${SYSTEM}.6.0`, type: 'string', value: '' },
  { oid: `${SYSTEM}.7.0`, type: 'integer', value: 72 },
];

const sizeOf = (one: Variable | undefined): number =>
  one ? ENTRY_BYTES + one.oid.length + String(one.value).length : 0;

/** An agent's variables, in the order of a walk. Until it has data, it holds a small system group. */
export class MibStore implements Store {
  #data = new Map(SYSTEM_GROUP.map((one) => [one.oid, one]));
  #written = new Map<string, Variable>();
  #order = [...this.#data.keys()];
  #hasData = false;
  #bytes = 0;
  #maxBytes: number;
  #started = performance.now();

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** In hundredths of a second. */
  get uptime(): number {
    return Math.floor((performance.now() - this.#started) / 10) % 2 ** 32;
  }

  /** All of it goes in, or none. It replaces what was set. */
  async fill(seed: Seed): Promise<void> {
    const given = recordsIn<Variable>(seed);
    if (given.length === 0) return;
    const [data, written] = [new Map(this.#hasData ? this.#data : []), new Map(this.#written)];
    for (const one of given) {
      data.set(one.oid, one);
      written.delete(one.oid);
    }
    const bytes = [...data.values(), ...written.values()].reduce((sum, one) => sum + sizeOf(one), 0);
    if (bytes > this.#maxBytes) throw new RunError('The variables do not fit in max_store_mb.');
    [this.#data, this.#written, this.#bytes, this.#hasData] = [data, written, bytes, true];
    this.#order = [...new Set([...data.keys(), ...written.keys()])].sort(compareOids);
  }

  /** What a set has left there. */
  written(oid: string): Variable | undefined {
    return this.#written.get(oid);
  }

  get(oid: string): Variable | undefined {
    const held = this.#data.get(oid);
    return this.written(oid) ?? (held && oid === UPTIME && !this.#hasData ? { ...held, value: this.uptime } : held);
  }

  after(oid: string): Variable | undefined {
    const next = this.#order[this.#countUpTo(oid)];
    return next === undefined ? undefined : this.get(next);
  }

  /** Whether a missing OID is only an instance that its object lacks. With no MIB, its neighbours have to tell. */
  hasObjectOf(oid: string): boolean {
    const parent = oid.replace(/\.\d+$/, '');
    const next = this.after(parent)?.oid;
    return (
      this.#data.has(`${oid}.0`) ||
      (next !== undefined && isUnder(next, parent) && !next.includes('.', parent.length + 1))
    );
  }

  /** All of them, or none if they do not fit. */
  set(variables: readonly Variable[]): boolean {
    const last = [...new Map(variables.map((one) => [one.oid, one])).values()];
    const bytes = last.reduce((sum, one) => sum + sizeOf(one) - sizeOf(this.written(one.oid)), this.#bytes);
    if (bytes > this.#maxBytes) return false;
    this.#bytes = bytes;
    for (const one of last) {
      if (!this.get(one.oid)) this.#order.splice(this.#countUpTo(one.oid), 0, one.oid);
      this.#written.set(one.oid, one);
    }
    return true;
  }

  async close(): Promise<void> {
    this.#data.clear();
    this.#written.clear();
    this.#order = [];
  }

  #countUpTo(oid: string): number {
    return countWhile(this.#order, (one) => compareOids(one, oid) <= 0);
  }
}

const asMap = namedValues('variable', (name, held): Variable => {
  const oid = parseOid(name);
  if (!oid) throw new FieldError([], 'must be named by an OID, like 1.3.6.1.2.1.1.5.0 or sysName.0');
  const plain = { type: typeof held === 'number' ? 'integer' : typeof held, value: held };
  const { type: written, value } = isFields(held) ? held : plain;
  const type = TYPES.find((one) => one === written);
  if (!type || (typeof value === 'object' && value))
    throw new FieldError([], `must be text, a number, or a value with a type, which is one of ${TYPES.join(', ')}`);
  try {
    return { oid, type, value: normalValue(type, value) };
  } catch (error) {
    throw error instanceof RangeError ? new FieldError([], error.message) : error;
  }
});

export const mibKind: StoreKind<MibStore> = {
  name: 'mib',
  holds: {
    ...asMap,
    endings: ['.snmpwalk', '.walk', '.txt', ...asMap.endings],
    ofText: (source, note) =>
      asMap.endings.some((ending) => source.name.toLowerCase().endsWith(ending))
        ? asMap.ofText(source, note)
        : readWalk(source),
  },
  create: ({ maxBytes }) => new MibStore(maxBytes),
};
