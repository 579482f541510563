import { createHmac, randomBytes, timingSafeEqual } from 'node:crypto';

const TICKET_BYTES = 8;

/** Proofs that a peer hears at its address, which take no memory: a tracker's connection ids and a DHT node's tokens. */
export class Tickets {
  #secret = randomBytes(32);
  #periodMs: number;

  /** A ticket lasts for one period at least, and two at most. */
  constructor(periodMs: number) {
    this.#periodMs = periodMs;
  }

  issue(holder: string, periodsAgo = 0): Buffer {
    const period = Math.floor(Date.now() / this.#periodMs) - periodsAgo;
    return createHmac('sha256', this.#secret).update(`${period} ${holder}`).digest().subarray(0, TICKET_BYTES);
  }

  admits(holder: string, ticket: Buffer): boolean {
    return ticket.length === TICKET_BYTES && [0, 1].some((ago) => timingSafeEqual(ticket, this.issue(holder, ago)));
  }
}
