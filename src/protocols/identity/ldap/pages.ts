// Paged searches (RFC 2696). A search is answered once, and its pages are cut from that answer.
import { createHash, randomBytes } from 'node:crypto';
import { DirectoryError, RESULT } from '../../../stores/directory/result.ts';
import type { Page } from './messages.ts';
import type { Found } from './search.ts';

const MAX_OPEN = 8;

/** One connection's unfinished searches. The oldest gives way to a new one. */
export class Pages {
  #open = new Map<string, Found>();

  /** `request` is the search's bytes, which every page must repeat. `find` runs for the first page. */
  async next(request: Buffer, { size, cookie }: Page, find: () => Promise<Found>): Promise<[Found, Page]> {
    const keyOf = (one: Buffer): string => createHash('sha256').update(request).update(one).digest('hex');
    const found = cookie.length > 0 ? this.#open.get(keyOf(cookie)) : await find();
    if (!found) throw new DirectoryError('unwillingToPerform', 'the paging cookie is not one of this search');
    this.#open.delete(keyOf(cookie));
    const [entries, rest] = size > 0 ? [found.entries.slice(0, size), found.entries.slice(size)] : [[], []];
    if (rest.length === 0)
      return [
        { ...found, entries },
        { size: 0, cookie: Buffer.alloc(0) },
      ];
    const fresh = randomBytes(8);
    if (this.#open.size === MAX_OPEN) this.#open.delete(String(this.#open.keys().next().value));
    this.#open.set(keyOf(fresh), { ...found, entries: rest });
    return [
      { ...found, entries, code: RESULT.success },
      { size: 0, cookie: fresh },
    ];
  }

  clear(): void {
    this.#open.clear();
  }
}
