// Records from a master file (RFC 1035, 5), or from a hosts file.
import { isIP } from 'node:net';
import { basename } from 'node:path';
import { type Source, sourceFault } from '../../base/source.ts';
import type { Note } from '../../stores/data/seed.ts';
import { ipBytes, ipText } from '../../wire/addresses.ts';
import { Invalid } from '../vocabulary.ts';
import { DEFAULT_TTL, reverseName } from './records.ts';
import { type ZoneLine, zoneLines } from './zone-lines.ts';
import { dataOfWords, nameOf, secondsOf, wrong, ZONE_TYPES } from './zone-values.ts';
import { ancestry, type ZoneRecord } from './zones.ts';

/** Types that are sound, and that we cannot serve. */
const UNSERVED =
  /^(?:AFSDB|APL|CDNSKEY|CDS|CERT|CSYNC|DHCID|DNAME|DNSKEY|EUI48|EUI64|HTTPS|IPSECKEY|KEY|KX|LOC|NSEC3?|NSEC3PARAM|OPENPGPKEY|RP|RRSIG|SMIMEA|SPF|SVCB|URI|ZONEMD|TYPE\d+)$/;
const ROOT = (): string => '.';

function onLine<T>(source: Source, line: number, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof Invalid ? sourceFault(source, line, error.message) : error;
  }
}

/** What earlier lines settle for later ones. */
class ZoneReader {
  #origin: string | undefined;
  #owner: string | undefined;
  #defaultTtl: number | undefined;
  #lastTtl: number | undefined;
  #source: Source;
  #note: Note;

  constructor(source: Source, note: Note) {
    this.#source = source;
    this.#note = note;
  }

  read({ line, isIndented, words }: ZoneLine): ZoneRecord | undefined {
    if (words[0]?.startsWith('$')) return void this.#obey(words);
    const written = isIndented ? undefined : String(words.shift());
    const name = written
      ? nameOf(written, this.#originNow)
      : (this.#owner ?? wrong('the first record', 'has no name. Remove the space in front of it'));
    this.#owner = name;
    let ttl: number | undefined;
    let type = String(words.shift() ?? '').toUpperCase();
    for (; type === 'IN' || (ttl === undefined && /^\d/.test(type)); type = String(words.shift() ?? '').toUpperCase())
      if (type !== 'IN') ttl = secondsOf(type);
    this.#lastTtl = ttl ?? this.#lastTtl;
    const place = { name, type, line, source: this.#source.name };
    if (UNSERVED.test(type) || words[0] === '\\#') return { ...place, ttl: 0, data: undefined };
    if (type === 'CH' || type === 'HS') wrong(type, 'is a class that is not served. Only IN is');
    if (!ZONE_TYPES.includes(type))
      wrong(type || 'nothing', `is where the type should be, such as ${ZONE_TYPES.slice(0, 8).join(', ')}`);
    if (type === 'SOA') this.#origin ??= name;
    const data = dataOfWords(type, words, this.#originNow);
    if (type === 'SOA') this.#lastTtl ??= (data as { minimum: number }).minimum;
    return { ...place, ttl: ttl ?? this.#defaultTtl ?? this.#lastTtl ?? DEFAULT_TTL, data };
  }

  #obey([directive = '', value, ...more]: string[]): void {
    if (!/^\$(?:ORIGIN|TTL)$/i.test(directive))
      wrong(directive, 'is not supported. Only $ORIGIN and $TTL are, and data may list several files');
    if (value === undefined || more.length > 0) wrong(directive, 'takes one value');
    if (/TTL/i.test(directive)) this.#defaultTtl = secondsOf(value);
    else this.#origin = nameOf(value, () => this.#origin ?? '.');
  }

  /** A name server has the origin from its configuration. We have only the file's name. */
  #originNow = (): string => {
    if (this.#origin) return this.#origin;
    const [, before, after] = /^(?:db\.(.+)|(.+)\.(?:zone|db))$/i.exec(basename(this.#source.name)) ?? [];
    const named = before ?? after ?? wrong('a name', 'is relative, and no $ORIGIN comes before it');
    const isNetwork = /^\d{1,3}(?:\.\d{1,3}){0,2}$/.test(named);
    this.#origin = nameOf(isNetwork ? `${named.split('.').reverse().join('.')}.in-addr.arpa` : named, ROOT);
    this.#note(`${this.#source.name} has no $ORIGIN, so its name gives one: ${this.#origin}.`);
    return this.#origin;
  };
}

export function parseZone(source: Source, note: Note): ZoneRecord[] {
  const reader = new ZoneReader(source, note);
  const records: ZoneRecord[] = [];
  for (const entry of zoneLines(source)) {
    const record = onLine(source, entry.line, () => reader.read(entry));
    if (record) records.push(record);
  }
  const unserved = new Set(records.flatMap(({ type, data }) => (data === undefined ? type : [])));
  if (unserved.size > 0)
    note(`${source.name}: records of these types are not served: ${[...unserved].slice(0, 12).join(', ')}.`);
  const apexes = new Set(records.flatMap(({ type, name }) => (type === 'SOA' ? name : [])));
  const stray = apexes.size > 0 && records.find(({ name }) => !ancestry(name).some((above) => apexes.has(above)));
  if (stray) throw sourceFault(source, Number(stray.line), `${stray.name} is outside the zone ${[...apexes][0]}`);
  return records;
}

/** The first name of an address is its reverse name, as in the C library. */
export function parseHosts(source: Source): ZoneRecord[] {
  const reversed = new Set(['0.0.0.0', '::']);
  return source.text.split('\n').flatMap((text, index) =>
    onLine(source, index + 1, () => {
      const [written = '', ...words] = text.replace(/#.*/s, '').trim().split(/\s+/);
      if (!written) return [];
      if (!isIP(written)) wrong(written, 'is not an IP address');
      if (words.length === 0) wrong(written, 'has no name');
      const address = ipText(ipBytes(written));
      const place = { ttl: DEFAULT_TTL, line: index + 1, source: source.name };
      const records = words.map((word) => ({
        ...place,
        name: nameOf(word, ROOT),
        type: isIP(address) === 4 ? 'A' : 'AAAA',
        data: address,
      }));
      const first = records.find(({ name }) => !name.startsWith('*'));
      if (!first || reversed.has(address)) return records;
      reversed.add(address);
      return [...records, { ...place, name: reverseName(address), type: 'PTR', data: first.name }];
    }),
  );
}

/** A hosts file starts with an address and a name. A reverse zone may start with what looks like an address. */
export function parseEither(source: Source, note: Note): ZoneRecord[] {
  const [, first = '', second = ''] = /^[ \t]*([^\s#;]\S*)[ \t]*(\S*)/m.exec(source.text) ?? [];
  const isHosts =
    /(?:^|[./\\])hosts$/i.test(source.name) && !/^[$@]/.test(first)
      ? !/\sSOA\s/i.test(source.text)
      : isIP(first) && !/^(?:IN|PTR|\d+)$/i.test(second);
  return isHosts ? parseHosts(source) : parseZone(source, note);
}
