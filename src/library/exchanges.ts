// One instance's exchanges, and the checks on them.
import { AssertionError } from 'node:assert';
import { type Condition, compileMatch, matches } from '../answer/match.ts';
import type { Outcome } from '../answer/outcome.ts';
import type { Question } from '../answer/question.ts';
import { UsageError } from '../base/errors.ts';
import { type Fields, own, valueAt } from '../base/json.ts';
import type { Secrets } from '../base/secrets.ts';
import { choices } from '../base/suggest.ts';
import { clip, oneLine, plural } from '../base/text.ts';
import { eventValues } from '../engine/exchange-line.ts';
import type { Events } from '../kit/vocabulary.ts';
import { formatAddress } from '../transport/address.ts';

const MAX_KEPT = 10_000;
const MAX_KEPT_BYTES = 256 * 1024 * 1024;
const MAX_LISTED = 5;
const TIMEOUT_MS = 5000;

export interface Expected {
  type: string;
  match?: Fields;
  times?: number;
  at_least?: number;
  at_most?: number;
}

interface Kept {
  question: Question;
  /** What the caller sees. */
  shown: Fields;
  outcome?: Outcome;
}

interface Filter {
  label: string;
  type: string;
  match: Fields;
  conditions: Condition[];
}

function show(value: unknown): string {
  return oneLine(clip(JSON.stringify(value) ?? 'missing', 200));
}

function fits({ question }: Kept, { type, conditions }: Filter): boolean {
  return question.event === type && matches(conditions, question.fields);
}

export class Exchanges {
  #events: Events;
  #secrets: Secrets;
  #kept = new Map<Question, Kept>();
  #bytes = 0;
  #dropped = 0;
  /** Each is told of an arrival, or with nothing of the end. */
  #waiters = new Set<(arrived?: Kept) => void>();
  #hasEnded = false;

  constructor(events: Events, secrets: Secrets) {
    this.#events = events;
    this.#secrets = secrets;
  }

  get all(): Fields[] {
    return [...this.#kept.values()].map(({ shown }) => shown);
  }

  arrived(question: Question): void {
    const { event: type, fields, conversation } = question;
    const shown = {
      type,
      event: fields,
      connection_id: conversation.id,
      peer: formatAddress(conversation.remote),
      decision: 'pending',
      actions: [],
    };
    const kept = { question, shown };
    this.#kept.set(question, kept);
    this.#bytes += question.options?.bytes ?? 0;
    for (const [oldest] of this.#kept) {
      if (oldest === question || (this.#kept.size <= MAX_KEPT && this.#bytes <= MAX_KEPT_BYTES)) break;
      this.#kept.delete(oldest);
      this.#bytes -= oldest.options?.bytes ?? 0;
      this.#dropped++;
    }
    for (const tell of this.#waiters) tell(kept);
  }

  answered(question: Question, outcome: Outcome): void {
    // Input that is over a limit is refused without being asked about.
    if (outcome.decision === 'over_limit' && !outcome.by) this.arrived(question);
    const kept = this.#kept.get(question);
    if (!kept) return;
    kept.outcome = outcome;
    const result = outcome.ok ? { actions: outcome.actions } : { error: outcome.error };
    Object.assign(
      kept.shown,
      { decision: outcome.decision, answered_by: outcome.by },
      result,
      question.spoiling && { fault: question.spoiling.fault },
    );
  }

  clear(): void {
    this.#kept.clear();
    this.#bytes = this.#dropped = 0;
  }

  end(): void {
    this.#hasEnded = true;
    for (const tell of this.#waiters) tell();
  }

  async waitFor(type: string, match?: Fields, { nth = 1, timeout_ms = TIMEOUT_MS } = {}): Promise<Fields> {
    const filter = await this.#filterFor({ type, match });
    const found = this.#matching(filter);
    if (found.length < nth && !this.#hasEnded) {
      await new Promise<void>((resolve) => {
        const tell = (arrived?: Kept): void => {
          if (arrived && (!fits(arrived, filter) || found.push(arrived) < nth)) return;
          this.#waiters.delete(tell);
          clearTimeout(timer);
          resolve();
        };
        const timer = setTimeout(tell, timeout_ms);
        this.#waiters.add(tell);
      });
    }
    const shown = found[nth - 1]?.shown;
    if (shown) return shown;
    const when = this.#hasEnded ? 'before the close' : `in ${timeout_ms} ms`;
    return this.#fail([`${filter.label} came ${plural(found.length, 'time')} ${when}.${this.#closest(filter)}`]);
  }

  /** `isStoreAnAnswer` is false where the store only says "not found". */
  async verify(
    expected: readonly Expected[],
    { ordered = false, all_matched = expected.length === 0 },
    isStoreAnAnswer: boolean,
  ): Promise<void> {
    const faults =
      this.#dropped > 0
        ? [`The first ${plural(this.#dropped, 'exchange')} are no longer kept. Call reset between tests.`]
        : [];
    const all = [...this.#kept.values()];
    let last = { at: -1, label: '' };
    for (const one of expected) {
      const filter = await this.#filterFor(one);
      const {
        times,
        at_most: most = times ?? Infinity,
        at_least: least = times ?? (one.at_most === undefined ? 1 : 0),
      } = one;
      const { length } = this.#matching(filter);
      const wanted = least === most ? '' : length < least ? 'at least ' : 'at most ';
      if (length < least || length > most) {
        const closest = length < least ? this.#closest(filter) : '';
        faults.push(
          `Expected ${filter.label} ${wanted}${plural(length < least ? least : most, 'time')}, and it came ${plural(length, 'time')}.${closest}`,
        );
      }
      if (!ordered || length === 0) continue;
      const at = all.findIndex((kept, index) => index > last.at && fits(kept, filter));
      if (at < 0) faults.push(`Expected ${filter.label} after ${last.label}, and it did not come after that.`);
      else last = { at, label: filter.label };
    }
    const isUnmatched = ({ question, outcome }: Kept): boolean =>
      question.spec.kind === 'request' &&
      outcome !== undefined &&
      (outcome.ok ? outcome.by === 'store' && !isStoreAnAnswer : outcome.decision !== 'cancelled');
    const unmatched = all_matched ? all.filter(isUnmatched) : [];
    const lines = unmatched
      .slice(0, MAX_LISTED)
      .map((kept) => `\n  ${this.#brief(kept)}${kept.outcome?.ok === false ? `: ${oneLine(kept.outcome.error)}` : ''}`);
    if (unmatched.length > 0)
      faults.push(`No handler answered ${plural(unmatched.length, 'request')}:${lines.join('')}`);
    if (faults.length > 0) this.#fail(faults);
  }

  async #filterFor({ type, match = {} }: Expected): Promise<Filter> {
    const spec = own(this.#events, type);
    if (!spec)
      throw new UsageError(`"${type}" is not an event here. ${choices(String(type), Object.keys(this.#events))}`);
    const stray = Object.keys(match).find((field) => !own(spec.fields, String(field.split('.')[0])));
    if (stray) throw new UsageError(`${type} has no field "${stray}". ${choices(stray, Object.keys(spec.fields))}`);
    const label = Object.keys(match).length > 0 ? `${type} ${show(match)}` : type;
    return { label, type, match, conditions: await compileMatch(match, spec) };
  }

  #matching(filter: Filter): Kept[] {
    return [...this.#kept.values()].filter((kept) => fits(kept, filter));
  }

  #brief({ question }: Kept): string {
    return oneLine(`${question.event} ${eventValues(question, this.#secrets)}`.trim());
  }

  /** The exchange with the fewest fields that differ, and among those the one whose values are most alike. */
  #closest({ type, match, conditions }: Filter): string {
    const near = [...this.#kept.values()].flatMap((kept) => {
      const differing = conditions.filter((condition) => !matches([condition], kept.question.fields));
      const pairs = differing.map(
        ({ field, path }) => [field, show(valueAt(kept.question.fields, path)), show(match[field])] as const,
      );
      const likeness = pairs.reduce(
        (sum, [, a, b]) => sum + [...a].findIndex((character, at) => character !== b[at]) / (b.length + 1),
        0,
      );
      return kept.question.event === type && pairs.length > 0 ? { kept, pairs, likeness } : [];
    });
    const [best] = near.sort((a, b) => a.pairs.length - b.pairs.length || b.likeness - a.likeness);
    if (best)
      return `\nThe closest was ${this.#brief(best.kept)}${best.pairs.map(([field, found, wanted]) => `\n  ${field} is ${found}, not ${wanted}`).join('')}`;
    const others = [...new Set([...this.#kept.keys()].map(({ event }) => event))].filter((event) => event !== type);
    return others.length > 0 ? `\nOther events came: ${others.join(', ')}.` : '';
  }

  #fail(faults: readonly string[]): never {
    throw new AssertionError({ message: this.#secrets.redact(faults.join('\n')) });
  }
}
