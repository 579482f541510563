import { fail, unsupported } from '../errors.ts';
import { INTEGER_BITS } from '../values/types.ts';
import type { Cursor } from './cursor.ts';
import type { DataType } from './tree.ts';

const NAMES = new Set(
  `tinyint smallint mediumint int bigint decimal float double bit year date time datetime timestamp char varchar tinytext
  text mediumtext longtext binary varbinary tinyblob blob mediumblob longblob enum set json`.split(/\s+/),
);
const SYNONYMS = new Map<string, DataType>([
  ['integer', { name: 'int' }],
  ['int4', { name: 'int' }],
  ['int8', { name: 'bigint' }],
  ['bool', { name: 'tinyint', size: 1 }],
  ['boolean', { name: 'tinyint', size: 1 }],
  ['numeric', { name: 'decimal' }],
  ['dec', { name: 'decimal' }],
  ['fixed', { name: 'decimal' }],
  ['real', { name: 'double' }],
  ['character', { name: 'char' }],
  ['nchar', { name: 'char' }],
  ['nvarchar', { name: 'varchar' }],
  ['uuid', { name: 'char', size: 36 }],
]);
const SPATIAL = /^(geometry|geomcollection|geometrycollection|(multi)?(point|linestring|polygon))$/;

/** Takes a character set or a collation, if one is next. Only whether it ignores case matters. */
export function takeCollation(cursor: Cursor, target: { collation?: string }): boolean {
  const keyword = cursor.take('CHARACTER SET', 'CHARSET', 'COLLATE');
  if (!keyword) return false;
  cursor.take('=');
  const name = cursor.word().toLowerCase();
  if (keyword === 'COLLATE') target.collation = name;
  else if (name === 'binary') target.collation = 'utf8mb4_bin';
  return true;
}

function checkSize({ name, size = 0, scale = 0 }: DataType): void {
  const most = name === 'decimal' ? 65 : name === 'bit' ? 64 : /time/.test(name) ? 6 : undefined;
  if (most && size > most) fail(1426, `Too-big precision ${size} specified. Maximum is ${most}.`);
  if (scale > 30) fail(1425, `Too big scale ${scale} specified. Maximum is 30.`);
  if (scale > size) fail(1427, 'For float(M,D), double(M,D) or decimal(M,D), M must be >= D.');
  if (/char|binary/.test(name) && size > 65535) fail(1074, 'Column length too big; use BLOB or TEXT instead');
}

export function parseDataType(cursor: Cursor): DataType {
  cursor.take('NATIONAL');
  const written = cursor.peek().key.toLowerCase();
  if (SPATIAL.test(written)) unsupported('spatial types');
  if (!NAMES.has(written) && !SYNONYMS.has(written)) cursor.fail();
  cursor.next();
  const type: DataType = { name: written, ...SYNONYMS.get(written) };
  if (cursor.take('PRECISION', 'VARYING') === 'VARYING') type.name = 'varchar';
  if (type.name === 'enum' || type.name === 'set') {
    type.choices = cursor.enclosed(() => cursor.list(() => cursor.string().trimEnd()));
  } else if (cursor.at('(')) [type.size, type.scale] = cursor.enclosed(() => cursor.list(() => cursor.integer()));
  else if (type.name.startsWith('var')) cursor.fail();
  if (type.name === 'float' && type.size && type.scale === undefined)
    return { name: type.size > 24 ? 'double' : 'float' };
  for (;;) {
    const modifier = cursor.take('UNSIGNED', 'SIGNED', 'ZEROFILL', 'BINARY');
    if (modifier === 'BINARY') type.collation = 'utf8mb4_bin';
    else if (modifier === 'ZEROFILL') {
      if (!type.name.endsWith('int')) unsupported('ZEROFILL on anything but an integer');
      Object.assign(type, {
        unsigned: true,
        zerofill: true,
        size: type.size ?? String(2n ** BigInt(INTEGER_BITS[type.name] ?? 64)).length,
      });
    } else if (modifier) type.unsigned = modifier !== 'SIGNED';
    else if (!takeCollation(cursor, type)) break;
  }
  checkSize(type);
  return type;
}

export function parseCastType(cursor: Cursor): DataType {
  const sign = cursor.take('SIGNED', 'UNSIGNED');
  if (!sign) return parseDataType(cursor);
  cursor.take('INTEGER', 'INT');
  return { name: 'bigint', unsigned: sign === 'UNSIGNED' };
}
