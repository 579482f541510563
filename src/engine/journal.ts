import type { Outcome } from '../answer/outcome.ts';
import type { Question } from '../answer/question.ts';
import { RunError } from '../base/errors.ts';
import { type Fields, withoutEmpty } from '../base/json.ts';
import type { Secrets } from '../base/secrets.ts';
import { formatAddress } from '../transport/address.ts';

export const JOURNAL_VERSION = 1;
const MAX_EXCHANGES = 1000;
const MAX_BYTES = 16 * 1024 * 1024;

export interface Exchange {
  id: number;
  /** When the event arrived, in milliseconds since 1970. */
  time: number;
  durationMs: number;
  question: Question;
  outcome: Outcome;
}

/** An exchange as a journal file has it. */
export function journalLine({ id, time, durationMs, question, outcome }: Exchange, secrets: Secrets): Fields {
  return withoutEmpty({
    version: JOURNAL_VERSION,
    id,
    time: new Date(time).toISOString(),
    instance_id: question.owner.id,
    role: question.owner.role,
    protocol: question.owner.protocol,
    connection_id: question.conversation.id,
    peer: formatAddress(question.conversation.remote),
    event: question.event,
    data: secrets.redactAll(question.fields),
    actions: outcome.ok ? secrets.redactAll([...outcome.actions, ...outcome.effects]) : [],
    decision: outcome.decision,
    answered_by: outcome.by,
    error: outcome.ok ? undefined : secrets.redact(outcome.error),
    duration_ms: Math.round(durationMs * 100) / 100,
    tokens: outcome.tokens,
  });
}

/** Roughly the bytes that a JSON value holds on to. */
function sizeOf(value: unknown): number {
  if (typeof value === 'string') return value.length;
  if (typeof value !== 'object' || value === null) return 8;
  return Object.entries(value).reduce((size, [key, item]) => size + key.length + sizeOf(item), 8);
}

/** A fixed rule's actions are shared by all its exchanges, so they weigh nothing. */
function weightOf({ question, outcome }: Exchange): number {
  let bytes = question.options?.bytes ?? 0;
  for (const action of outcome.ok ? [...outcome.actions, ...outcome.effects] : []) {
    if (!Object.isFrozen(action)) bytes += sizeOf(action);
  }
  return bytes;
}

/** The latest exchanges of all instances: at most 1,000 of them, and 16 MiB of their bodies. */
export class Journal {
  #kept: { exchange: Exchange; bytes: number }[] = [];
  #bytes = 0;
  #count = 0;
  #listeners: readonly ((exchange: Exchange) => void)[] = [];

  get exchanges(): Exchange[] {
    return this.#kept.map(({ exchange }) => exchange);
  }

  /** The id of the latest exchange, which is also how many there have been. */
  get lastId(): number {
    return this.#count;
  }

  /** Gives the function that ends the listening. */
  listen(listener: (exchange: Exchange) => void): () => void {
    this.#listeners = [...this.#listeners, listener];
    return () => {
      this.#listeners = this.#listeners.filter((other) => other !== listener);
    };
  }

  find(id: number): Exchange {
    const first = this.#kept[0]?.exchange.id;
    const found = first && this.#kept[id - first]?.exchange;
    if (found) return found;
    throw new RunError(
      `There is no exchange ${id}. ${first ? `Kept: ${first} to ${this.#count}.` : 'There has been none yet.'}`,
    );
  }

  record(question: Question, outcome: Outcome, durationMs: number): void {
    const exchange = { id: ++this.#count, time: Date.now() - durationMs, durationMs, question, outcome };
    const bytes = weightOf(exchange);
    this.#kept.push({ exchange, bytes });
    this.#bytes += bytes;
    while (this.#kept.length > MAX_EXCHANGES || (this.#bytes > MAX_BYTES && this.#kept.length > 1)) {
      this.#bytes -= this.#kept.shift()?.bytes ?? 0;
    }
    for (const listener of this.#listeners) listener(exchange);
  }
}
