// Subjects that dots divide. Nothing is kept: a message reaches those who listen at the time.
import { RunError } from '../../base/errors.ts';
import type { Bytes } from '../keys/reply.ts';
import type { Store, StoreKind } from '../store.ts';
import { Router, type Subscription } from './router.ts';
import { levelsIn, MAX_LEVELS, type Syntax } from './tree.ts';

export const DOTTED: Syntax = { separator: '.', one: '*', rest: '>', restMayBeEmpty: false };

export interface Post {
  subject: Bytes;
  replyTo: Bytes | undefined;
  /** The whole block, as it travels. It is empty for none. */
  headers: Bytes;
  payload: Bytes;
}

export interface Receiver extends Subscription {
  /** Whether it takes what `sender` publishes. */
  hears(sender: unknown): boolean;
  receive(post: Post): void;
}

export class Subjects implements Store {
  readonly router = new Router<Receiver>(DOTTED);

  /** Gives how many received it. */
  publish(post: Post, sender?: unknown): number {
    const hears = (receiver: Receiver): boolean => receiver.hears(sender);
    let count = 0;
    for (const receiver of this.router.route(post.subject, hears)) {
      if (!hears(receiver)) continue;
      receiver.receive(post);
      count++;
    }
    return count;
  }

  async fill(): Promise<void> {}

  async close(): Promise<void> {}
}

/** What is wrong with a subject to listen to, if anything. */
export function patternProblem(subject: string): string | undefined {
  if (/[ \t\r\n\f]/.test(subject)) return 'must hold no spaces or line breaks';
  if (/^$|^\.|\.\.|\.$/.test(subject)) return 'must have no empty token';
  if (/(^|\.)>\./.test(subject)) return 'may have > only as its last token';
  return levelsIn(subject, DOTTED) > MAX_LEVELS ? `must have at most ${MAX_LEVELS} tokens` : undefined;
}

/** What is wrong with a subject to publish to, if anything. */
export function subjectProblem(subject: string): string | undefined {
  return /(^|\.)[*>](\.|$)/.test(subject) ? 'must not hold the wildcards * and >' : patternProblem(subject);
}

function refuseData(): never {
  throw new RunError('subjects keep no messages, so there is nothing to fill. A rule or a task can publish');
}

export const subjectsKind: StoreKind<Subjects> = {
  name: 'subjects',
  holds: { noun: 'message', endings: ['.json', '.yaml', '.yml'], ofText: refuseData, ofValue: refuseData },
  create: () => new Subjects(),
};
