// JSON-RPC 2.0 messages, for both roles.
import { type Fields, isFields } from '../base/json.ts';
import { PeerFault } from '../wire/fault.ts';
import { parsedJson } from './api-message.ts';
import { MAX_BATCH_CALLS, MAX_BATCH_REPLY_BYTES } from './api-server.ts';
import type { Refusal } from './peer.ts';

export const [PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND] = [-32_700, -32_600, -32_601];
export const [INVALID_PARAMS, INTERNAL_ERROR] = [-32_602, -32_603];

export type RpcId = string | number | null;

/** With no id, it is a notification. */
export interface RpcCall {
  method: string;
  params?: unknown;
  id?: RpcId;
}

export interface RpcError {
  code: number;
  message: string;
  data?: unknown;
}

export type RpcOutcome = { result: unknown } | { error: RpcError };
export type RpcReply = RpcOutcome & { id: RpcId };

export function rpcError(code: number, message: string, data?: unknown): RpcOutcome {
  return { error: { code, message, data } };
}

export function rpcRefusal(reason: Refusal): RpcOutcome {
  return rpcError(reason === 'overloaded' ? -32_000 : INTERNAL_ERROR, `Service ${reason}`);
}

/** `id` is JSON text. */
export function writeReply(outcome: RpcOutcome, id = 'null'): string {
  const member = 'error' in outcome ? outcome : { result: outcome.result ?? null };
  return `{"jsonrpc":"2.0","id":${id},${JSON.stringify(member).slice(1)}`;
}

export function callMessage({ method, params, id }: RpcCall): Fields {
  return { jsonrpc: '2.0', id, method, params };
}

function isId(value: unknown): value is RpcId {
  return value === null || typeof value === 'string' || Number.isFinite(value);
}

export function callIn(message: unknown): RpcCall | undefined {
  if (!isFields(message) || message.jsonrpc !== '2.0' || typeof message.method !== 'string') return undefined;
  const { method, params, id } = message;
  if ((id !== undefined && !isId(id)) || (params !== undefined && typeof params !== 'object')) return undefined;
  return { method, params: params ?? undefined, id };
}

/** Some servers send both members, with null in the one that does not apply. */
export function replyIn(message: unknown): RpcReply | undefined {
  if (!isFields(message) || !isId(message.id ?? null)) return undefined;
  const { error, result } = message;
  const id = (message.id ?? null) as RpcId;
  if (error === undefined || error === null) return result === undefined ? undefined : { id, result };
  if (!isFields(error) || !Number.isSafeInteger(error.code) || typeof error.message !== 'string') return undefined;
  return { id, error: { code: Number(error.code), message: error.message, data: error.data } };
}

export function showError({ code, message, data }: RpcError): string {
  return `error ${code}: ${message}${data === undefined ? '' : ` ${JSON.stringify(data)}`}`;
}

/** Writes ids back as they came. A 64-bit one is rounded by parsing, so its digits are taken from the text. */
function idWriter(body: Buffer): (id: unknown) => string {
  let long: string[] | undefined;
  return (id) => {
    if (!Number.isInteger(id) || Number.isSafeInteger(id)) return isId(id) ? JSON.stringify(id) : 'null';
    long ??= (body.toString().match(/"id"\s{0,9}:\s{0,9}-?[1-9]\d{15,39}/g) ?? [])
      .slice(0, 4 * MAX_BATCH_CALLS)
      .map((member) => member.replace(/^[^\d-]+/, ''));
    const at = long.findIndex((digits) => Number(digits) === id);
    return at < 0 ? JSON.stringify(id) : String(long.splice(at, 1)[0]);
  };
}

export interface Served {
  /** Empty when there is nothing to say, as for notifications. */
  text: string;
  /** The body as a whole was no request. */
  isMalformed: boolean;
}

/** Has `answer` take each call of a body in turn, until `signal` aborts. */
export async function serveCalls(
  body: Buffer,
  signal: AbortSignal,
  answer: (call: RpcCall) => Promise<RpcOutcome>,
): Promise<Served> {
  const malformed = (code: number, message: string, why: string): Served => ({
    text: writeReply(rpcError(code, message, why)),
    isMalformed: true,
  });
  let value: unknown;
  try {
    value = parsedJson(body);
  } catch (error) {
    if (!(error instanceof PeerFault)) throw error;
    return malformed(PARSE_ERROR, 'Parse error', error.message);
  }
  const messages: unknown[] = Array.isArray(value) ? value : [value];
  if (messages.length === 0 || messages.length > MAX_BATCH_CALLS)
    return malformed(INVALID_REQUEST, 'Invalid Request', `a batch holds 1 to ${MAX_BATCH_CALLS} calls`);
  const writeId = idWriter(body);
  const replies: string[] = [];
  let bytes = 0;
  for (const message of messages) {
    if (signal.aborted) break;
    const call = callIn(message);
    const outcome = !call
      ? rpcError(INVALID_REQUEST, 'Invalid Request')
      : bytes > MAX_BATCH_REPLY_BYTES
        ? rpcError(INTERNAL_ERROR, 'The replies to this batch are too large')
        : await answer(call);
    if (call && call.id === undefined) continue;
    const reply = writeReply(outcome, writeId(isFields(message) ? message.id : null));
    bytes += reply.length;
    replies.push(reply);
  }
  const isBatch = Array.isArray(value);
  return {
    text: isBatch && replies.length > 0 ? `[${replies.join(',')}]` : (replies[0] ?? ''),
    isMalformed: !isBatch && !callIn(value),
  };
}
