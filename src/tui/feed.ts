// Exchanges as one line each, and as a count when they come too fast to read.
import type { Log } from '../base/log.ts';
import type { Secrets } from '../base/secrets.ts';
import { oneLine } from '../base/text.ts';
import { answerText, eventValues, formatDuration, levelOf } from '../engine/exchange-line.ts';
import type { Exchange } from '../engine/journal.ts';
import { fit, paint, widthOf } from './cells.ts';
import { shortAddress } from './footer.ts';

const LINES_A_SECOND = 20;
const MAX_COUNTED = 4;

/** Names of events and actions go first when room is short, and who answered never does. */
function exchangeRow({ id, question, outcome, durationMs }: Exchange, secrets: Secrets, width: number): string {
  const head = `[${id}] ${shortAddress(question.conversation.remote)} `;
  const values = oneLine(eventValues(question, secrets));
  const named = `${question.event} ${values}`.trim();
  if (outcome.ok && !outcome.by) return paint('dim', fit(head + named, width));
  const time = formatDuration(durationMs).replace(' ', '');
  const tail = ` ${outcome.by ? `${outcome.by} ` : ''}${time}${question.spoiling ? ' fault' : ''}`;
  const room = width - widthOf(head) - tail.length - 3;
  const [full = '', terse = ''] = [false, true].map((isTerse) => oneLine(answerText(outcome, secrets, isTerse)));
  const forms = [
    [named, full],
    [named, terse],
    [values || named, terse],
  ] as const;
  const [asked, given] = forms.find((form) => widthOf(form.join('')) <= room) ?? forms[2];
  const event = fit(asked, Math.max(room - widthOf(given), Math.ceil(room * 0.6)));
  const answer = fit(given, room - widthOf(event));
  return `${paint('dim', head)}${event} → ${paint(outcome.ok ? 'green' : 'yellow', answer)}${paint('dim', tail)}`;
}

export class Feed {
  #log: Log;
  #show: (line: (width: number) => string) => void;
  #shown = 0;
  /** What was held back this second, by instance and decision. */
  #counts = new Map<string, number>();
  #wasFlooded = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(log: Log, show: (line: (width: number) => string) => void) {
    this.#log = log;
    this.#show = show;
  }

  add(exchange: Exchange): void {
    const { question, outcome } = exchange;
    if (!this.#log.shows(levelOf(question, outcome))) return;
    this.#timer ??= setTimeout(() => this.flush(), 1000);
    if (!this.#wasFlooded && this.#shown++ < LINES_A_SECOND) {
      this.#show((width) => exchangeRow(exchange, this.#log.secrets, width));
    } else {
      const kind = `${outcome.decision} by #${question.owner.id}`;
      this.#counts.set(kind, (this.#counts.get(kind) ?? 0) + 1);
    }
  }

  /** While a flood lasts, the counts are all that is shown. */
  flush(): void {
    clearTimeout(this.#timer);
    const counts = [...this.#counts].sort((a, b) => b[1] - a[1]);
    const parts = counts.slice(0, MAX_COUNTED).map(([kind, count]) => `${count.toLocaleString('en')} ${kind}`);
    const text = `… in 1 s: ${parts.join(', ')}${counts.length > MAX_COUNTED ? ', and more' : ''}`;
    if (counts.length > 0) this.#show((width) => paint('cyan', fit(text, width)));
    this.#wasFlooded = counts.reduce((sum, [, count]) => sum + count, 0) > LINES_A_SECOND;
    this.#counts.clear();
    this.#shown = 0;
    this.#timer = this.#wasFlooded ? setTimeout(() => this.flush(), 1000).unref() : undefined;
  }
}
