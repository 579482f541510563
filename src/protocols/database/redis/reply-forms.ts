// A reply as an action, as JSON and as printed text, and back from an action.
import { isUtf8 } from 'node:buffer';
import { toBytes } from '../../../kit/bytes.ts';
import { formatDouble } from '../../../stores/keys/numbers.ts';
import {
  type Bytes,
  detached,
  double,
  failure,
  fromText,
  mapOf,
  OK,
  type Reply,
  setOf,
  status,
  toText,
} from '../../../stores/keys/reply.ts';
import type { ReplyAction } from './vocabulary.ts';

const SHOWN_BYTES = 1024;
const SHOWN_ITEMS = 32;
const SAYS_OK: ReplyAction = Object.freeze({ type: 'redis_simple_string', value: 'OK' });
const SAYS_NULL: ReplyAction = Object.freeze({ type: 'redis_null' });

export const hexOf = (bytes: Bytes): string => Buffer.from(bytes, 'latin1').toString('hex');

function itemsOf(reply: Reply): Reply[] | undefined {
  if (Array.isArray(reply)) return reply;
  return typeof reply === 'object' && reply && 'items' in reply ? reply.items : undefined;
}

/** `brief` keeps only the start of long texts and lists. */
export function toJson(reply: Reply, brief = false): unknown {
  if (typeof reply === 'string') {
    return brief && reply.length > SHOWN_BYTES ? `${toText(detached(reply.slice(0, SHOWN_BYTES)))}…` : toText(reply);
  }
  if (typeof reply === 'bigint') return Number.isSafeInteger(Number(reply)) ? Number(reply) : String(reply);
  if (typeof reply !== 'object' || reply === null) return reply;
  if ('text' in reply) return toJson(reply.text, brief);
  if ('value' in reply) return Number.isFinite(reply.value) ? reply.value : formatDouble(reply.value);
  const items = itemsOf(reply);
  if (!items) return null;
  const shown = brief && items.length > SHOWN_ITEMS ? [...items.slice(0, SHOWN_ITEMS), fromText('…')] : items;
  return shown.map((item) => toJson(item, brief));
}

export function typeOf(reply: Reply): string {
  if (reply === null) return 'null';
  if (Array.isArray(reply)) return 'array';
  if (typeof reply === 'string') return 'bulk_string';
  if (typeof reply !== 'object') return typeof reply === 'boolean' ? 'boolean' : 'integer';
  return reply.kind === 'status' ? 'simple_string' : reply.kind === 'no array' ? 'null' : reply.kind;
}

/** A `brief` one is how the journal shows the store's reply, while the peer gets the reply itself. */
export function toAction(reply: Reply, brief = true): ReplyAction {
  if (reply === OK) return SAYS_OK;
  if (!brief && typeof reply === 'string' && !isUtf8(Buffer.from(reply, 'latin1')))
    return { type: 'redis_bulk_string', value: hexOf(reply), encoding: 'hex' };
  const value = toJson(reply, brief);
  if (value === null) return SAYS_NULL;
  if (Array.isArray(value)) return { type: 'redis_array', values: value };
  const type = typeOf(reply);
  if (type === 'error') return { type: 'redis_error', message: String(value) };
  if (type === 'integer' && typeof value === 'number') return { type: 'redis_integer', value };
  return { type: type === 'simple_string' ? 'redis_simple_string' : 'redis_bulk_string', value: String(value) };
}

function fromJson(value: unknown): Reply {
  if (value === null || value === undefined) return null;
  if (Array.isArray(value)) return value.map(fromJson);
  if (typeof value === 'boolean' || Number.isSafeInteger(value)) return Number(value);
  return fromText(typeof value === 'object' ? JSON.stringify(value) : String(value));
}

/** RESP3 clients expect a map, a set or a double of some commands, which a handler need not know. */
export function fromAction(action: Exclude<ReplyAction, { type: 'close_connection' }>, name: string): Reply {
  switch (action.type) {
    case 'redis_null':
      return null;
    case 'redis_integer':
      return action.value;
    case 'redis_simple_string':
      return status(fromText(action.value));
    case 'redis_error':
      return failure(fromText(/^[A-Z]{2,}( |$)/.test(action.message) ? action.message : `ERR ${action.message}`));
    case 'redis_bulk_string':
      if (action.value === undefined) return null;
      if (/^Z(SCORE|INCRBY)$/.test(name) && /^-?\d+(\.\d+)?$/.test(action.value)) return double(Number(action.value));
      return toBytes(action.value, action.encoding).toString('latin1');
    case 'redis_array': {
      const items = action.values.map(fromJson);
      if (/^(HGETALL|CONFIG|HELLO)$/.test(name) && items.length % 2 === 0) return mapOf(items);
      return /^S(MEMBERS|UNION|INTER|DIFF)$/.test(name) ? setOf(items) : items;
    }
  }
}

/** As redis-cli writes to a pipe, less the last line end. Bytes that are not text are shown as hex. */
export function toPrinted(reply: Reply): string {
  if (typeof reply === 'string') return isUtf8(Buffer.from(reply, 'latin1')) ? toText(reply) : hexOf(reply);
  if (typeof reply === 'boolean') return `(${reply})`;
  if (typeof reply !== 'object' || reply === null) return String(reply ?? '');
  if ('text' in reply) return toText(reply.text) + (reply.kind === 'error' ? '\n' : '');
  if ('value' in reply) return formatDouble(reply.value);
  const isMap = typeOf(reply) === 'map';
  const gapBefore = (index: number): string => (index === 0 ? '' : isMap && index % 2 ? ' ' : '\n');
  return (itemsOf(reply) ?? []).map((item, index) => gapBefore(index) + toPrinted(item)).join('');
}
