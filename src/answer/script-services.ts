import { messageOf } from '../base/errors.ts';
import { isFields, nestsDeeperThan, tryJson } from '../base/json.ts';
import type { Question } from './question.ts';
import type { Resources } from './resources.ts';

export const MAX_CALLS = 1000;
export const MAX_CALL_LENGTH = 16 * 1024 * 1024;
const MAX_WAIT_MS = 30_000;
const MAX_DEPTH = 8;
const CANCELLED = 'the event was cancelled';
const LATE = 'this event has waited too long for its files and databases';

/** The reply that makes a call throw in the script. */
export function refusal(error: string): string {
  return JSON.stringify({ error });
}

export const TOO_MANY_CALLS = refusal(`an event may make ${MAX_CALLS} calls to its files and databases`);

function text(value: unknown, what: string): string {
  if (typeof value !== 'string') throw new Error(`${what} must be a string`);
  return value;
}

function perform(resources: Resources, request: string, signal: AbortSignal): Promise<unknown> {
  if (request.length > MAX_CALL_LENGTH) throw new Error('the arguments are over 16 MiB');
  const call = tryJson(request);
  if (!Array.isArray(call) || nestsDeeperThan(call, MAX_DEPTH)) throw new Error('the arguments must be plain values');
  const [name, target, query, params] = call;
  if (name === 'read_file') return resources.readText(text(target, 'the path'));
  if (name === 'read_table') return resources.readTable(text(target, 'the path'));
  if (name !== 'sql') throw new Error('there is no such service');
  if (typeof target !== 'string' && typeof target !== 'number') throw new Error('the database must be a name or an id');
  const bound = params ?? [];
  if (!Array.isArray(bound) && !isFields(bound)) throw new Error('params must be a list, or an object for named ones');
  return resources.query(target, text(query, 'the query'), bound, signal);
}

/** One event's access to its instance's files and databases, for a script in any language. */
export class ScriptServices {
  #question: Question;
  #calls = 0;
  #waitLeftMs = MAX_WAIT_MS;

  constructor(question: Question) {
    this.#question = question;
  }

  /** Every further call is refused, and the time that takes is the script's own. */
  get spent(): boolean {
    return this.#calls >= MAX_CALLS;
  }

  /** Takes `[name, ...arguments]` and gives `{value}` or `{error}`, both as JSON. It never rejects. */
  async call(request: string): Promise<string> {
    if (this.spent) return TOO_MANY_CALLS;
    this.#calls++;
    const started = performance.now();
    try {
      const reply = JSON.stringify({ value: await this.#bounded(request) });
      return reply.length > MAX_CALL_LENGTH ? refusal('the result is over 16 MiB') : reply;
    } catch (error) {
      return refusal(messageOf(error));
    } finally {
      this.#waitLeftMs -= performance.now() - started;
    }
  }

  async #bounded(request: string): Promise<unknown> {
    const { owner, signal } = this.#question;
    if (signal.aborted) throw new Error(CANCELLED);
    if (this.#waitLeftMs <= 0) throw new Error(LATE);
    const stop = new AbortController();
    const cancel = (): void => stop.abort(new Error(CANCELLED));
    const timer = setTimeout(() => {
      this.#waitLeftMs = 0;
      stop.abort(new Error(LATE));
    }, this.#waitLeftMs).unref();
    signal.addEventListener('abort', cancel);
    try {
      return await new Promise((resolve, reject) => {
        stop.signal.addEventListener('abort', () => reject(stop.signal.reason));
        perform(owner.resources, request, stop.signal).then(resolve, reject);
      });
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', cancel);
    }
  }
}

export const JAVASCRIPT_SERVICE_NAMES = 'readFile, readTable, sql, escapeHtml, htmlTable';

/** Runs beside a JavaScript handler. Given a blocking form of `ScriptServices.call`, it returns those functions. */
export const JAVASCRIPT_SERVICES = `(send) => {
  const { parse, stringify } = JSON;
  const service = (name) => (...values) => {
    const { value, error } = parse(send(stringify([name, ...values])));
    if (error !== undefined) throw new Error(error);
    return value;
  };
  const entities = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', "'": '&#39;' };
  const textOf = (value) => (value == null ? '' : typeof value === 'object' ? stringify(value) : String(value));
  const escapeHtml = (value) => textOf(value).replace(/[&<>"']/g, (character) => entities[character]);
  const row = (tag, cells) => '<tr>' + cells.map((cell) => '<' + tag + '>' + escapeHtml(cell) + '</' + tag + '>').join('') + '</tr>';
  const htmlTable = (table) => {
    const { columns, rows } = table ?? {};
    if (!Array.isArray(columns) || !Array.isArray(rows)) throw new TypeError('htmlTable takes {columns, rows}');
    const body = rows.map((cells) => row('td', Array.isArray(cells) ? cells : columns.map((name) => cells[name])));
    return '<table><thead>' + row('th', columns) + '</thead><tbody>' + body.join('') + '</tbody></table>';
  };
  return [service('read_file'), service('read_table'), service('sql'), escapeHtml, htmlTable];
}`;

/** A script's time limit, which stands still while the script waits for a service. */
export class ScriptClock {
  #leftMs: number;
  #expire: () => void;
  #since = 0;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(limitMs: number, expire: () => void) {
    this.#leftMs = limitMs;
    this.#expire = expire;
    this.#run();
  }

  async call(services: ScriptServices, request: string): Promise<string> {
    if (services.spent || !this.#timer) return services.call(request);
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#leftMs -= performance.now() - this.#since;
    const reply = await services.call(request);
    if (!this.#stopped) this.#run();
    return reply;
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #run(): void {
    this.#since = performance.now();
    // If the main thread was the one held up, the result is already waiting and gets its turn first.
    const due = (): void => void setImmediate(() => !this.#stopped && this.#expire());
    this.#timer = setTimeout(due, Math.max(0, this.#leftMs));
  }
}
