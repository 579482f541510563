import { createHash, randomBytes } from 'node:crypto';

const MAX_TICKETS = 10_000;

export function unguessable(): string {
  return randomBytes(32).toString('base64url');
}

export function sha256(text: string): string {
  return createHash('sha256').update(text).digest('base64url');
}

/** What codes, tokens or cookies stand for, until they expire. When there are too many, the oldest stops working. */
export class Tickets<T> {
  #held = new Map<string, { value: T; expiresAt: number }>();

  /** A new ticket would push out one that is still good. */
  get isFull(): boolean {
    if (this.#held.size < MAX_TICKETS) return false;
    for (const [key, { expiresAt }] of this.#held) if (expiresAt <= Date.now()) this.#held.delete(key);
    return this.#held.size >= MAX_TICKETS;
  }

  issue(value: T, secs: number, ticket = unguessable()): string {
    for (const [key, { expiresAt }] of this.#held) {
      if (expiresAt > Date.now() && this.#held.size < MAX_TICKETS) break;
      this.#held.delete(key);
    }
    this.#held.set(sha256(ticket), { value, expiresAt: Date.now() + secs * 1000 });
    return ticket;
  }

  get(ticket: string): T | undefined {
    const found = this.#held.get(sha256(ticket));
    return found && found.expiresAt > Date.now() ? found.value : undefined;
  }

  /** It gives the value once. */
  take(ticket: string): T | undefined {
    const value = this.get(ticket);
    this.#held.delete(sha256(ticket));
    return value;
  }
}
