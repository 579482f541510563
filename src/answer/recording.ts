// The model's and upstreams' answers, kept in a file of JSON lines and given again.
import { createHash } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { z } from 'zod';
import { messageOf, UsageError } from '../base/errors.ts';
import { fileProblem } from '../base/files.ts';
import { type Fields, isFields, tryJson } from '../base/json.ts';
import type { Log } from '../base/log.ts';
import { clip, formatSize } from '../base/text.ts';
import { canonical, meaningOf, withoutCredentials } from './meaning.ts';
import type { Offer } from './offer.ts';
import { failed, type Outcome } from './outcome.ts';
import type { Conversation, Question } from './question.ts';

const VERSION = 1;
const HEADER = `${JSON.stringify({ netget_recording: VERSION })}\n`;
const MAX_BYTES = 256_000_000;
const PLAN = 'sentence';

const entrySchema = z.object({
  /** A digest of the event's meaning, of who answers it, and of what came before. */
  key: z.string(),
  protocol: z.string(),
  event: z.string(),
  /** The meaning, for people to read. */
  data: z.record(z.string(), z.unknown()),
  actions: z.array(z.unknown()),
});
type Entry = z.output<typeof entrySchema>;

/** Who would answer. `name` tells one instruction or upstream from another. */
export interface Source {
  kind: 'model' | 'proxy';
  name: string;
  isStateless: boolean;
}

function digest(value: unknown): string {
  return createHash('sha256').update(canonical(value)).digest('base64url').slice(0, 22);
}

function sharedLength(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

export class Recording {
  /** Nothing is asked, and nothing is written. */
  readonly isReplay: boolean;
  #path: string;
  #log: Log;
  #bytes = 0;
  #entries = new Map<string, Entry[]>();
  /** How often each key has been asked for in this run. */
  #asked = new Map<string, number>();
  /** The key of each connection's latest question. */
  #places = new WeakMap<Conversation, string>();

  constructor(path: string, isReplay: boolean, log: Log) {
    this.#path = path;
    this.isReplay = isReplay;
    this.#log = log;
    try {
      if (isReplay || existsSync(path)) this.#read();
      if (!isReplay && this.#bytes === 0) appendFileSync(path, HEADER, { mode: 0o600 });
    } catch (error) {
      throw error instanceof UsageError ? error : new UsageError(`Cannot use ${path}: ${fileProblem(error)}.`);
    }
  }

  /** An upstream is asked each time while recording, since it may have to act. The model is asked only what is new. */
  async answer(question: Question, offer: Offer, source: Source, ask: () => Promise<Outcome>): Promise<Outcome> {
    const { owner, event, conversation } = question;
    const meaning = meaningOf(question);
    const before = source.isStateless ? undefined : this.#places.get(conversation);
    const key = digest([owner.protocol, event, meaning, source.name, before, owner.memory.text]);
    this.#places.set(conversation, key);
    const known = this.#entries.get(key) ?? [];
    const turn = this.#asked.get(key) ?? 0;
    const about = { key, protocol: owner.protocol, event, data: withoutCredentials(meaning, this.#log.secrets) };
    const entry = known[turn] ?? known.at(-1);
    if (entry && (this.isReplay || source.kind === 'model')) {
      this.#asked.set(key, turn + 1);
      try {
        return offer.accept(entry.actions, 'recording', question);
      } catch (error) {
        return failed('bad_action', 'recording', `${this.#path}: ${messageOf(error)}`);
      }
    }
    if (this.isReplay) return failed('unavailable', 'recording', this.#miss(about));
    const outcome = await ask();
    if (!outcome.ok) return outcome;
    const count = this.#asked.get(key) ?? 0;
    const isNew = (this.#entries.get(key)?.length ?? 0) <= (source.kind === 'model' ? 0 : count);
    if (isNew) this.#keep({ ...about, actions: this.#log.secrets.redactAll([...outcome.actions, ...outcome.effects]) });
    if (this.#entries.has(key)) this.#asked.set(key, count + 1);
    return outcome;
  }

  /** What a sentence came to when it was recorded, or else what `plan` makes of it now. */
  async planned(sentence: string, plan: () => Promise<unknown[]>): Promise<unknown[]> {
    const key = digest([PLAN, sentence]);
    const known = this.#entries.get(key)?.[0];
    if (known) return known.actions;
    const actions = await plan();
    if (!this.isReplay)
      this.#keep({ key, protocol: '', event: PLAN, data: { sentence: this.#log.secrets.redact(sentence) }, actions });
    return actions;
  }

  #read(): void {
    const path = this.#path;
    if (statSync(path).size > MAX_BYTES) throw new Error(`it is over ${formatSize(MAX_BYTES)}`);
    const text = readFileSync(path, 'utf8');
    const lines = text.replace(/^\ufeff/, '').split('\n');
    const header = tryJson(lines[0] ?? '');
    const version = isFields(header) ? header.netget_recording : undefined;
    if (version !== VERSION && !HEADER.startsWith(text)) {
      throw new UsageError(
        `${path} ${version === undefined ? 'is not a recording' : 'was written by a newer netget'}.`,
      );
    }
    // A run that was killed may have left half a line. A whole one that only lacks its end is an editor's doing.
    const last = String(lines.at(-1));
    const isCut = last !== '' && tryJson(last) === undefined;
    if (isCut) lines.pop();
    for (const [at, line] of lines.entries()) {
      if (at === 0 || !line.trim()) continue;
      const { data: entry } = entrySchema.safeParse(tryJson(line));
      if (!entry)
        throw new UsageError(`${path}:${at + 1}: this is not an entry of a recording. Mend or delete the line.`);
      this.#add(entry);
    }
    this.#bytes = isCut ? readFileSync(path).lastIndexOf('\n') + 1 : Buffer.byteLength(text);
    if (isCut) this.#log.warn(`${path} ends in the middle of an entry, which is left out.`);
    if (this.isReplay) return;
    if (isCut) truncateSync(path, this.#bytes);
    else if (last !== '') appendFileSync(path, '\n');
  }

  #add(entry: Entry): void {
    if (!this.#entries.get(entry.key)?.push(entry)) this.#entries.set(entry.key, [entry]);
  }

  /** It is on disk before the peer has its answer. */
  #keep(entry: Entry): void {
    const line = `${JSON.stringify(entry)}\n`;
    try {
      if (this.#bytes + Buffer.byteLength(line) > MAX_BYTES)
        throw new Error(`it would be over ${formatSize(MAX_BYTES)}`);
      appendFileSync(this.#path, line);
      this.#bytes += Buffer.byteLength(line);
      this.#add(entry);
    } catch (error) {
      this.#log.traffic('error', () => `An answer is not kept in ${this.#path}: ${fileProblem(error)}.`);
    }
  }

  #miss({ protocol, event, data }: Omit<Entry, 'actions'>): string {
    const texts = (fields: Fields): string[] => Object.keys(data).map((name) => canonical(fields[name] ?? null));
    const wanted = texts(data);
    let [nearest, best] = [undefined as Entry | undefined, -1];
    for (const [entry] of this.#entries.values()) {
      if (entry?.protocol !== protocol || entry.event !== event) continue;
      const likeness = texts(entry.data).reduce(
        (sum, text, at) =>
          sum + sharedLength(text, String(wanted[at])) / Math.max(text.length, String(wanted[at]).length),
        0,
      );
      if (likeness > best) [nearest, best] = [entry, likeness];
    }
    const miss = `${this.#path} has no answer to this`;
    if (!nearest) return `${miss}, and no ${event} at all`;
    const theirs = texts(nearest.data);
    const differences = Object.keys(data).flatMap((name, at) =>
      theirs[at] === wanted[at]
        ? []
        : `${name} is ${clip(String(theirs[at]), 120)} there and ${clip(String(wanted[at]), 120)} here`,
    );
    const why =
      differences.join('; ') ||
      'it came at another point of the conversation, or with another instruction, memory or credential';
    return `${miss}. The nearest is ${clip(JSON.stringify(nearest.data), 300)}: ${why}`;
  }
}
