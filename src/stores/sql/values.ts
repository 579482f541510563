import { isFields, own } from '../../base/json.ts';
import { plural } from '../../base/text.ts';
import type { Statement } from './statements.ts';

type Bound = null | number | bigint | string | Buffer;

/** A cell as JSON. What a JSON number cannot hold exactly becomes text. */
export function toJson(cell: unknown): unknown {
  if (typeof cell === 'bigint') return Number.isSafeInteger(Number(cell)) ? Number(cell) : String(cell);
  if (typeof cell === 'number' && !Number.isFinite(cell)) return String(cell);
  if (cell instanceof Uint8Array) return { data: Buffer.from(cell).toString('hex'), encoding: 'hex' };
  return cell;
}

function toBlob(data: string, encoding: unknown): Buffer | undefined {
  if (encoding === 'utf8') return Buffer.from(data);
  if (encoding !== 'hex' && encoding !== 'base64') return undefined;
  const bytes = Buffer.from(data, encoding);
  const given = encoding === 'hex' ? data.toLowerCase() : data.replace(/={1,2}$/, '');
  return bytes.toString(encoding).replace(/={1,2}$/, '') === given ? bytes : undefined;
}

function toBound(value: unknown, name: string): Bound {
  if (value === undefined) throw new Error(`params has no value for ${name}`);
  if (value === null) return null;
  if (typeof value === 'boolean' || Number.isSafeInteger(value)) return BigInt(value as number | boolean);
  if (typeof value === 'number') return value;
  if (typeof value === 'string') {
    // The binding cuts text at the first NUL.
    if (value.includes('\0')) throw new Error(`${name} holds a NUL character. Pass it as a blob: {data, encoding}`);
    return value;
  }
  const blob = isFields(value) && typeof value.data === 'string' ? toBlob(value.data, value.encoding) : undefined;
  if (blob) return blob;
  throw new Error(`${name} must be text, a number, a boolean, null, or {data, encoding} in valid hex, base64 or utf8`);
}

/** Each statement's values. SQLite would take a missing one as NULL, so that is an error here. */
export function bind(statements: readonly Statement[], params: unknown): Bound[][] {
  if (isFields(params)) {
    return statements.map(({ parameters }) =>
      parameters.map((name) => {
        const value = own(params, name);
        return toBound(value === undefined ? own(params, name.slice(1)) : value, name);
      }),
    );
  }
  const list = params ?? [];
  if (!Array.isArray(list)) throw new Error('params must be a list, or an object for named parameters');
  let used = 0;
  const bound = statements.map(({ parameters }) =>
    parameters.map((name) => {
      const position = name === '?' ? used + 1 : Number(name.slice(1));
      if (!Number.isInteger(position)) throw new Error(`${name} is a named parameter, so params must be an object`);
      used = Math.max(used, position);
      return toBound(list[position - 1], `parameter ${position}`);
    }),
  );
  if (used < list.length) throw new Error(`params has ${plural(list.length, 'value')}, and the SQL takes ${used}`);
  return bound;
}
