// The services that a responder offers, as records (RFC 6763), and the announcing of each change (RFC 6762, 8.3).
import { isIPv4 } from 'node:net';
import { ipBytes, ipText } from '../../../wire/addresses.ts';
import { type Arena, Claim } from './claim.ts';
import { fold, identityOf, type Message, type Question, type Rr, writeResponses } from './messages.ts';
import { inLocal, SERVICE_TYPES, type Service, txtOf } from './vocabulary.ts';

export const MAX_SERVICES = 256;
/** RFC 6762, 10. */
export const [HOST_TTL, OTHER_TTL] = [120, 4500];
const REPEAT_MS = 1000;

export const nameOf = (service: Pick<Service, 'instance_name' | 'service_type'>): string =>
  `${service.instance_name}.${service.service_type}.local`;

export function unique(records: readonly Rr[]): Map<string, Rr> {
  return new Map(records.map((record) => [identityOf(record), record]));
}

function addressRecord(name: string, ip: string): Rr {
  return { name, type: isIPv4(ip) ? 'A' : 'AAAA', ttl: HOST_TTL, flush: true, data: ipText(ipBytes(ip)) };
}

export class Catalogue {
  #host: { name: string; addresses: readonly string[] };
  #arena: Arena;
  #claims = new Map<string, Claim>();
  #offers: { service: Service; claim: Claim; host: Claim }[] = [];
  #published = new Map<string, Rr>();
  #byName = new Map<string, Rr[]>();
  #toRepeat = new Set<string>();
  #repeat: NodeJS.Timeout | undefined;

  constructor(host: { name: string; addresses: readonly string[] }, link: Omit<Arena, 'changed'>) {
    this.#host = host;
    this.#arena = { ...link, changed: (isInDoubt) => this.#publish(isInDoubt) };
  }

  /** These replace all earlier ones. Undefined withdraws the server's own host name too. */
  offer(services: readonly Service[] | undefined): void {
    const before = this.#claims;
    this.#claims = new Map();
    const claim = (name: string, recordsFor: Claim['recordsFor']): Claim => {
      const one = this.#claims.get(fold(name)) ?? before.get(fold(name)) ?? new Claim(name, this.#arena);
      this.#claims.set(fold(name), Object.assign(one, { recordsFor }));
      return one;
    };
    const hostClaim = (wanted: string): Claim => {
      const given = (services ?? []).flatMap((one) => (fold(this.#hostOf(one)) === fold(wanted) && one.ip) || []);
      const addresses = given.length > 0 ? given : this.#host.addresses;
      return claim(wanted, (name) => [...unique(addresses.map((ip) => addressRecord(name, ip))).values()]);
    };
    if (services) hostClaim(this.#host.name);
    this.#offers = (services ?? []).map((service) => {
      const host = hostClaim(this.#hostOf(service));
      const recordsFor = (name: string): Rr[] => [
        {
          name,
          type: 'SRV',
          ttl: HOST_TTL,
          flush: true,
          data: { priority: 0, weight: 0, port: service.port, target: host.name },
        },
        { name, type: 'TXT', ttl: OTHER_TTL, flush: true, data: txtOf(service.properties) },
      ];
      return { service, host, claim: claim(nameOf(service), recordsFor) };
    });
    for (const [name, old] of before) if (!this.#claims.has(name)) old.stop();
    this.#publish(false);
  }

  /** For a name that is ours alone and lacks the type, a record that says which types it has (RFC 6762, 6.1). */
  answersTo({ name, type }: Question): Rr[] {
    const all = this.#byName.get(fold(name)) ?? [];
    const found = all.filter((record) => type === 'ANY' || record.type === type);
    const [first] = all;
    if (found.length > 0 || !first?.flush) return found;
    const data = { nextDomain: first.name, rrtypes: [...new Set(all.map((record) => record.type))] };
    return [{ name: first.name, type: 'NSEC', ttl: HOST_TTL, flush: true, data }];
  }

  /** What the asker will want next (RFC 6763, 12). */
  additionalsFor(answers: readonly Rr[]): Rr[] {
    const leadsTo = ({ name, type, data }: Rr): Rr[] => {
      const next =
        type === 'PTR' ? data : type === 'SRV' ? (data as { target: string }).target : /^A+$/.test(type) && name;
      const found = (this.#byName.get(next ? fold(String(next)) : '') ?? []).filter(({ flush }) => flush);
      return type === 'PTR' ? [...found, ...found.flatMap(leadsTo)] : found;
    };
    const given = unique(answers);
    return [...unique(answers.flatMap(leadsTo))].flatMap(([identity, record]) => (given.has(identity) ? [] : record));
  }

  hearResponse({ answers, additionals }: Message): void {
    const records = [...answers, ...additionals];
    const names = new Set(records.map(({ name }) => fold(name)));
    for (const claim of this.#claims.values()) {
      const name = fold(claim.name);
      if (names.has(name)) claim.hearResponse(records.filter((one) => fold(one.name) === name));
    }
    // Another responder's goodbye for a record that we have too would take ours out of every cache (RFC 6762, 6.6).
    const withdrawn = answers.filter(({ ttl }) => ttl === 0).map(identityOf);
    this.#repeatSoon(
      withdrawn.filter((identity) => this.#published.has(identity)),
      REPEAT_MS / 2,
    );
  }

  hearProbe(message: Message): void {
    for (const claim of this.#claims.values()) claim.hearProbe(message);
  }

  /** Says goodbye. */
  close(): void {
    this.offer(undefined);
    clearTimeout(this.#repeat);
  }

  /** A service on another address needs a host name of its own, and its address makes one. */
  #hostOf({ hostname, ip }: Service): string {
    return inLocal(hostname ?? (ip ? `host-${ip.replace(/\W/g, '-')}` : this.#host.name));
  }

  #currentRecords(): Rr[] {
    const services = new Set(this.#offers.map(({ claim }) => claim));
    const hosts = [...this.#claims.values()].filter((claim) => claim.isWon && !services.has(claim));
    const pointer = (name: string, data: string): Rr => ({ name, type: 'PTR', ttl: OTHER_TTL, data });
    return [
      ...this.#offers.flatMap(({ service: { service_type, subtypes = [] }, claim, host }) => {
        const type = `${service_type}.local`;
        const pointers = [type, ...subtypes.map((sub) => `${sub}._sub.${type}`)].map((name) =>
          pointer(name, claim.name),
        );
        return claim.isWon && host.isWon ? [...pointers, ...claim.records, pointer(SERVICE_TYPES, type)] : [];
      }),
      ...hosts.flatMap(({ records }) => records),
    ];
  }

  /** A name in doubt gets no goodbye, since that would also withdraw its rival's pointer. */
  #publish(isInDoubt: boolean): void {
    const before = this.#published;
    this.#published = unique(this.#currentRecords());
    this.#byName = new Map();
    for (const record of this.#published.values())
      if (!this.#byName.get(fold(record.name))?.push(record)) this.#byName.set(fold(record.name), [record]);
    const isReplaced = ({ name, type, flush }: Rr): boolean =>
      Boolean(flush && this.#byName.get(fold(name))?.some((one) => one.type === type));
    const gone = [...before].filter(([identity, record]) => !this.#published.has(identity) && !isReplaced(record));
    if (!isInDoubt) this.#multicast(gone.map(([, record]) => ({ ...record, ttl: 0, flush: false })));
    // A set of records flushes the old one from caches, so all of it goes when any of it changes.
    const differing = [...before, ...this.#published].filter(
      ([identity]) => before.has(identity) !== this.#published.has(identity),
    );
    const changed = new Set(differing.flatMap(([, { name, flush }]) => (flush ? fold(name) : [])));
    const news = [...this.#published].filter(
      ([identity, { name }]) => !before.has(identity) || changed.has(fold(name)),
    );
    this.#multicast(news.map(([, record]) => record));
    this.#repeatSoon(
      news.map(([identity]) => identity),
      REPEAT_MS,
    );
  }

  #repeatSoon(identities: readonly string[], ms: number): void {
    if (identities.length === 0 || !this.#arena.multicast) return;
    for (const identity of identities) this.#toRepeat.add(identity);
    this.#repeat ??= setTimeout(() => {
      this.#multicast([...this.#toRepeat].flatMap((identity) => this.#published.get(identity) ?? []));
      this.#toRepeat.clear();
      this.#repeat = undefined;
    }, ms);
  }

  #multicast(records: readonly Rr[]): void {
    const { multicast } = this.#arena;
    if (!multicast) return;
    const isGoodbye = records[0]?.ttl === 0;
    for (const data of writeResponses(records, (part) => (isGoodbye ? [] : this.additionalsFor(part)))) multicast(data);
  }
}
