// Zone and hosts files, which no example's replay reaches.
import { readFileSync } from 'node:fs';
import { RunError } from '../../src/base/errors.ts';
import { parseEither } from '../../src/kit/dns/zone-file.ts';
import { Zones } from '../../src/kit/dns/zones.ts';
import { spoiling } from './identity-targets.ts';

const FILES = [
  readFileSync(new URL('../../test/interop/example.zone', import.meta.url), 'utf8'),
  '# names\n192.0.2.1 a.test a # two\nfe80::1%lo0 *.b.test\n::ffff:192.0.2.2 é.test\n',
];

function load(text: string): void {
  const zones = new Zones({ maxBytes: 16e6 });
  const records = parseEither({ name: 'a.zone', text }, () => {});
  zones.add(records);
  for (const { name, type } of records)
    if (zones.find(name, type).kind === 'missing') throw new Error(`${name} is lost`);
}

export const ZONE_TARGETS = { 'dns-zones': async () => spoiling(FILES, [RunError], load) };
