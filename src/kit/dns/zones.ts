// The store of DNS, DoT and DoH: names and their records, which are looked up as RFC 1034, 4.3.2 says.
import packet, { type Answer } from 'dns-packet';
import { messageOf, RunError } from '../../base/errors.ts';
import type { Fields } from '../../base/json.ts';
import { sourceFault } from '../../base/source.ts';
import type { Seed } from '../../stores/data/seed.ts';
import type { Store, StoreOptions } from '../../stores/store.ts';

/** What a record is charged beyond its bytes on the wire. */
const OVERHEAD_BYTES = 300;
const MAX_RECORD_BYTES = 64_000;

/** With no `data` it is of a type that is not served, and only shows that its name exists. */
export interface ZoneRecord {
  name: string;
  type: string;
  ttl: number;
  data: unknown;
  source: string;
  line?: number;
}

export type Found =
  | { kind: 'records'; records: readonly Answer[] }
  | { kind: 'referral'; records: readonly Answer[]; glue: readonly Answer[] }
  | { kind: 'missing' | 'outside' };

type Names = Map<string, readonly Answer[]>;

/** A name and each one above it, up to the root. */
export function ancestry(name: string): string[] {
  const names = [name || '.'];
  for (let dot = name.indexOf('.'); dot > 0; dot = name.indexOf('.', dot + 1)) names.push(name.slice(dot + 1));
  return names[0] === '.' ? names : [...names, '.'];
}

function ofType(records: readonly Answer[] | undefined, type: string): Answer[] {
  return records?.filter((record) => record.type === type) ?? [];
}

function refuse({ source, line }: ZoneRecord, problem: string): never {
  throw line ? sourceFault({ name: source }, line, problem) : new RunError(`${source}: ${problem}.`);
}

function bytesFor(record: ZoneRecord, answer: Answer): number {
  let length: number;
  try {
    ({ length } = packet.encode({ answers: [answer] }));
  } catch (error) {
    refuse(record, messageOf(error));
  }
  return length <= MAX_RECORD_BYTES
    ? length + OVERHEAD_BYTES
    : refuse(record, `a record is over ${MAX_RECORD_BYTES} bytes`);
}

const keyOf = (answer: Answer): string => `${answer.type} ${JSON.stringify((answer as { data: unknown }).data)}`;
const isSingle = ({ type }: Answer): boolean => type === 'CNAME' || type === 'SOA';

export class Zones implements Store {
  /** A name with only other names under it is here too, with no records, since it exists (RFC 8020). */
  #names: Names = new Map();
  /** Each zone's SOA, with the TTL that a negative answer has (RFC 2308, 3). */
  #apexes = new Map<string, Answer>();
  /** Some names are in no zone, as a hosts file's are, so it speaks for every name. */
  #hasLooseNames = false;
  #bytes = 0;
  #maxBytes: number;

  constructor({ maxBytes }: Pick<StoreOptions, 'maxBytes'>) {
    this.#maxBytes = maxBytes;
  }

  get isBlank(): boolean {
    return this.#names.size === 0;
  }

  get sample(): Fields | undefined {
    for (const [domain, [first]] of this.#names)
      if (first && !domain.includes('*')) return { domain, query_type: first.type };
    return undefined;
  }

  async fill(seed: Seed): Promise<void> {
    this.add(seed.flatMap((item) => (item.kind === 'records' ? (item.records as ZoneRecord[]) : [])));
  }

  /** All of them go in, or none. They replace what an earlier call gave for the same name and type. */
  add(records: readonly ZoneRecord[]): void {
    const added = new Map<string, Map<string, Answer>>();
    let bytes = this.#bytes;
    for (const record of records) {
      const { name, type, ttl, data } = record;
      const own = added.get(name) ?? new Map<string, Answer>();
      added.set(name, own);
      const answer = Object.freeze({ name, type, ttl, data } as Answer);
      const key = data === undefined ? type : keyOf(answer);
      if (own.has(key)) continue;
      bytes += data === undefined ? OVERHEAD_BYTES : bytesFor(record, answer);
      if (bytes > this.#maxBytes) refuse(record, 'the records are over max_store_mb');
      if (data === undefined) continue;
      const [first] = own.values();
      if (first && (first.type === 'CNAME' || type === 'CNAME'))
        refuse(record, `${name} has a CNAME, so it can have no other record`);
      if (type === 'SOA' && [...own.values()].some(isSingle)) refuse(record, `${name} has an SOA already`);
      own.set(key, answer);
    }
    this.#bytes = bytes;
    for (const [name, own] of added) this.#put(name, [...own.values()]);
    this.#hasLooseNames ||= [...added.keys()].some((name) => !this.soaFor(name));
  }

  /** The SOA of the zone that a name is in. */
  soaFor(name: string): Answer | undefined {
    if (this.#apexes.size === 0) return undefined;
    return this.#apexes.get(ancestry(name).find((above) => this.#apexes.has(above)) ?? '');
  }

  /** A name's records of one type, or its CNAME. They may be a wildcard's, and then have its name. */
  find(name: string, type: string): Found {
    const path = ancestry(name);
    const apex = path.findIndex((above) => this.#apexes.has(above));
    if (apex < 0 && this.#apexes.size > 0 && !this.#hasLooseNames) return { kind: 'outside' };
    // A DS record belongs to the parent's side of a cut (RFC 4035, 3.1.4.1).
    for (let at = apex - 1; at >= (type === 'DS' ? 1 : 0); at--) {
      const servers = ofType(this.#names.get(String(path[at])), 'NS');
      if (servers.length > 0)
        return { kind: 'referral', records: servers, glue: servers.flatMap((one) => this.#addresses(one)) };
    }
    // Only the wildcard right under the nearest name that exists counts (RFC 4592, 3.3.1).
    const nearest = path.find((above) => this.#names.has(above));
    const records = this.#names.get(nearest === path[0] ? String(nearest) : nearest === '.' ? '*' : `*.${nearest}`);
    if (!records) return { kind: 'missing' };
    return {
      kind: 'records',
      records: type === 'ANY' || records[0]?.type === 'CNAME' ? records : ofType(records, type),
    };
  }

  async close(): Promise<void> {
    this.#names = new Map();
    this.#apexes = new Map();
  }

  #addresses(server: Answer): Answer[] {
    const records = this.#names.get((server as { data: string }).data);
    return [...ofType(records, 'A'), ...ofType(records, 'AAAA')];
  }

  #put(name: string, records: readonly Answer[]): void {
    const types = new Set(records.map(({ type }) => type));
    const isReplaced = ({ type }: Answer): boolean =>
      types.has(type) || types.has('CNAME') || (type === 'CNAME' && types.size > 0);
    const earlier = this.#names.get(name) ?? [];
    for (const old of earlier.filter(isReplaced))
      this.#bytes -= packet.encodingLength({ answers: [old] }) + OVERHEAD_BYTES;
    const all = [...earlier.filter((old) => !isReplaced(old)), ...records];
    for (const above of ancestry(name)) if (!this.#names.has(above)) this.#names.set(above, []);
    this.#names.set(name, all);
    const soa = all.find((record) => record.type === 'SOA');
    if (soa)
      this.#apexes.set(name, Object.freeze({ ...soa, ttl: Math.min(Number(soa.ttl), Number(soa.data.minimum)) }));
    else this.#apexes.delete(name);
  }
}
