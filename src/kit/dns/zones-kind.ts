// A DNS server's `data`: zone files, hosts files, or records that are written in a document.
import { isIP } from 'node:net';
import { z } from 'zod';
import { RunError } from '../../base/errors.ts';
import type { Fields } from '../../base/json.ts';
import { clip } from '../../base/text.ts';
import type { Note } from '../../stores/data/seed.ts';
import type { StoreKind } from '../../stores/store.ts';
import { parse } from '../parse.ts';
import type { Missing } from '../peer.ts';
import { Invalid } from '../vocabulary.ts';
import { type DnsRecord, recordSchema, toWire } from './records.ts';
import { type ZoneRecord, Zones } from './zones.ts';

const parsers = () => import('./zone-file.ts');

function toZoneRecord(record: DnsRecord, source: string): ZoneRecord {
  if (record.name === undefined)
    throw new RunError(`the ${record.type} record ${clip(record.value, 80)} needs a "name"`);
  try {
    return { ...toWire(record, '.'), source } as ZoneRecord;
  } catch (error) {
    throw error instanceof Invalid ? new RunError(`${clip(record.name, 80)} ${error.message}`) : error;
  }
}

function addressesOf([name, given]: [string, unknown]): DnsRecord[] {
  return [given].flat().map((value) => {
    if (typeof value === 'string' && isIP(value)) return { name, type: isIP(value) === 4 ? 'A' : 'AAAA', value };
    throw new RunError(
      `${clip(name, 80)} must be an IP address. For other records, write "name", "type" and "value", or "zone" with text`,
    );
  });
}

async function ofValue(value: Fields, note: Note): Promise<ZoneRecord[]> {
  const isAlone = Object.keys(value).length === 1;
  if (isAlone && typeof value.zone === 'string')
    return (await parsers()).parseZone({ name: 'data', text: value.zone }, note);
  if (isAlone && typeof value.hosts === 'string')
    return (await parsers()).parseHosts({ name: 'data', text: value.hosts });
  const records =
    'records' in value
      ? parse(z.strictObject({ records: z.array(recordSchema) }), value).records
      : 'type' in value
        ? [parse(recordSchema, value)]
        : Object.entries(value).flatMap(addressesOf);
  return records.map((record) => toZoneRecord(record, 'data'));
}

/** For `on_miss`. What a model writes stays with the one name, and can make no zone and no delegation. */
export function toInvent(zones: Zones, name: string): Missing {
  return {
    what: 'the records of that domain name, such as A, AAAA, MX and TXT',
    schema: z.object({ records: z.array(recordSchema).min(1).max(16) }),
    keep(invented) {
      if (zones.find(name, 'A').kind !== 'missing' || name.split('.').includes('*')) return;
      const given = (invented.records as DnsRecord[]).filter(({ type }) => type !== 'SOA' && type !== 'NS');
      const alias = given.find(({ type }) => type === 'CNAME');
      zones.add((alias ? [alias] : given).map((record) => toZoneRecord({ ...record, name }, 'the model')));
    },
  };
}

export const zonesKind: StoreKind<Zones> = {
  name: 'zones',
  isIncidental: true,
  holds: {
    noun: 'record',
    endings: ['.zone', '.hosts', '.db'],
    async ofText(source, note) {
      const records = (await parsers()).parseEither(source, note);
      if (records.length === 0) throw new RunError(`${source.name} holds no records.`);
      return records;
    },
    ofValue,
  },
  create: (options) => new Zones(options),
};
