// The text that net-snmp's snmpwalk prints, both ways.
import { RunError } from '../../base/errors.ts';
import { type Source, sourceFault } from '../../base/source.ts';
import { clip, oneLine } from '../../base/text.ts';
import { NAMED_OIDS } from './names.ts';
import { isUnder, parseOid } from './oid.ts';
import { normalValue, type Variable } from './variable.ts';

const LABELS: Record<Variable['type'], string> = {
  string: 'STRING',
  hex: 'Hex-STRING',
  integer: 'INTEGER',
  counter: 'Counter32',
  gauge: 'Gauge32',
  timeticks: 'Timeticks',
  counter64: 'Counter64',
  oid: 'OID',
  ipaddress: 'IpAddress',
  opaque: 'OPAQUE',
  null: 'NULL',
  noSuchObject: 'No Such Object available on this agent at this OID',
  noSuchInstance: 'No Such Instance currently exists at this OID',
  endOfMibView: 'No more variables left in this MIB View',
};
const TYPE_OF = new Map<string, Variable['type']>([
  ...Object.entries(LABELS).map(([type, label]) => [label.toLowerCase(), type as Variable['type']] as const),
  ['unsigned32', 'gauge'],
  ['uinteger32', 'gauge'],
  ['counter', 'counter'],
  ['gauge', 'gauge'],
]);
const START = /^(\.?(?:\d+\.\d|iso\b|[\w-]+::|[a-z][\w-]*\.\d|sysUpTimeInstance)\S*) = ?(.*)$/;
const NO_VALUE = /^(?:No Such (?:Object|Instance)|No more variables)/;
const ASIDE = /^\s*(?:#|End of MIB\s*$|$)/;
const PHYSICAL_ADDRESS = String(NAMED_OIDS.get('ifphysaddress'));

/** net-snmp wraps a float in an Opaque, behind a tag of its own. */
function floatInHex(text: string): string {
  const bytes = Buffer.alloc(4);
  if (!Number.isFinite(Number.parseFloat(text))) throw new RangeError('must be a number');
  bytes.writeFloatBE(Number.parseFloat(text));
  return `9f7804${bytes.toString('hex')}`;
}

function typedValue(oid: string, written: string): [Variable['type'], string?] {
  if (written.trim() === '""') return ['string', ''];
  if (written.trim() === 'NULL') return ['null'];
  // Ticks are bare with snmpwalk's -Ot.
  if (/^\d+\s*$/.test(written)) return ['timeticks', written.trim()];
  const [, label = '', text = ''] = /^([\w -]{1,20}): ?(.*)$/s.exec(written) ?? [];
  const type = TYPE_OF.get(label.toLowerCase());
  const bare = text.trim();
  if (label === 'Network Address')
    return [
      'ipaddress',
      bare
        .split(':')
        .map((byte) => Number(`0x${byte}`))
        .join('.'),
    ];
  if (label === 'BITS') return ['hex', bare.replace(/\s\S+\(\d+\).*/s, '')];
  if (!type) throw new RangeError(label ? `has the unknown type ${label}` : 'has no type, such as "STRING:"');
  if (type === 'opaque' && bare.startsWith('Float:')) return [type, floatInHex(bare.slice('Float:'.length))];
  if (type === 'string') {
    if (text.startsWith('"')) return [type, bare.slice(1, -1).replace(/\\(["\\])/g, '$1')];
    const isAddress = isUnder(oid, PHYSICAL_ADDRESS) && /^[\da-f]{1,2}(?::[\da-f]{1,2})+$/i.test(bare);
    return isAddress ? ['hex', bare.replace(/\b\w\b/g, '0$&')] : [type, text];
  }
  if (['hex', 'opaque', 'oid', 'ipaddress'].includes(type)) return [type, bare];
  // An enumeration is "up(1)", ticks are "(100) 0:00:01.00", and a number may have units after it.
  return [type, /^[\w-]*\((-?\d+)\)/.exec(bare)?.[1] ?? bare.replace(/(?<=\d) [a-z].*/i, '')];
}

/** Whether a line has the quote that ends a string. */
const closes = (line: string): boolean => line.replace(/\\./g, '').includes('"');

export function readWalk(source: Source): Variable[] {
  const lines = source.text.split(/\r?\n/);
  const variables: Variable[] = [];
  for (let at = 0; at < lines.length; at++) {
    const line = String(lines[at]);
    if (ASIDE.test(line)) continue;
    const number = at + 1;
    const [, name, first = ''] = START.exec(line) ?? [];
    if (!name)
      throw sourceFault(source, number, 'this is not a line of snmpwalk, like .1.3.6.1.2.1.1.5.0 = STRING: "name"');
    const oid = parseOid(name);
    if (!oid)
      throw sourceFault(
        source,
        number,
        `${oneLine(clip(name, 80))} is no OID that netget knows. Run snmpwalk with -On`,
      );
    const parts = [first.replace(/^Wrong Type \(should be [^)]*\): /, '')];
    const opening = String(parts[0]);
    if (NO_VALUE.test(opening)) continue;
    if (opening.startsWith('STRING: "')) {
      for (let last = opening.slice('STRING: "'.length); !closes(last); parts.push(last)) {
        if (++at >= lines.length) throw sourceFault(source, number, 'a string has no closing quote');
        last = String(lines[at]);
      }
      if (!/^[^"]*"[^"]*"\s*$/.test(parts.join('').replace(/\\./g, '')))
        throw sourceFault(source, number, 'text follows the closing quote of a string');
    } else {
      const isText = opening.startsWith('STRING:');
      const isHex = /^(?:Hex-STRING|OPAQUE|BITS):/.test(opening);
      const goesOn = (next: string): boolean =>
        isText ? !START.test(next) && !/^End of MIB/.test(next) : isHex && /^\s*[\dA-F]{2}(?:\s|$)/i.test(next);
      while (at + 1 < lines.length && goesOn(String(lines[at + 1]))) parts.push(String(lines[++at]));
      while (parts.at(-1) === '') parts.pop();
    }
    try {
      const [type, value] = typedValue(oid, parts.join('\n'));
      variables.push({ oid, type, value: normalValue(type, value) });
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      const advice = opening.startsWith('OID:') ? '. Run snmpwalk with -On' : '';
      throw sourceFault(source, number, `the value ${error.message}${advice}`);
    }
  }
  if (variables.length === 0) throw new RunError(`${source.name} holds no variable.`);
  return variables;
}

/** One line that `readWalk` takes. Text that would break the line goes as hex. */
export function walkLine({ oid, type, value }: Variable): string {
  const text = String(value);
  if (value === null) return `.${oid} = ${LABELS[type]}\n`;
  if (type === 'string' && oneLine(text) !== text)
    return walkLine({ oid, type: 'hex', value: Buffer.from(text).toString('hex') });
  const shown: Partial<Record<Variable['type'], () => string>> = {
    string: () => `"${text.replace(/["\\]/g, '\\$&')}"`,
    hex: () => text.toUpperCase().replace(/..(?!$)/g, '$& '),
    oid: () => `.${text}`,
    timeticks: () => `(${text})`,
  };
  return `.${oid} = ${LABELS[type]}: ${shown[type]?.() ?? text}\n`;
}
