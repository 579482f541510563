import { countWhile } from '../../base/sorted.ts';
import { ELEMENT_BYTES } from './collections.ts';
import type { Bytes } from './reply.ts';

const MAX_BLOCK = 512;

export interface Scored {
  readonly member: Bytes;
  readonly score: number;
}

/** Holds for a first part of the order, and for nothing after it. */
export type Before = (item: Scored) => boolean;

function precedes(member: Bytes, score: number): Before {
  return (item) => item.score < score || (item.score === score && item.member < member);
}

/** Members in order of score and then of bytes. The order is held in short blocks, so that a change moves little. */
export class SortedSet {
  bytes = 0;
  #scores = new Map<Bytes, number>();
  #blocks: Scored[][] = [];

  get size(): number {
    return this.#scores.size;
  }

  get scores(): ReadonlyMap<Bytes, number> {
    return this.#scores;
  }

  get first(): Scored | undefined {
    return this.#blocks[0]?.[0];
  }

  set(member: Bytes, score: number): void {
    this.delete(member);
    this.#scores.set(member, score);
    this.bytes += member.length + 2 * ELEMENT_BYTES;
    const [index, at] = this.#locate(precedes(member, score));
    const block = this.#blocks[index] ?? [];
    this.#blocks[index] = block;
    block.splice(at, 0, { member, score });
    if (block.length > MAX_BLOCK) this.#blocks.splice(index + 1, 0, block.splice(MAX_BLOCK / 2));
  }

  delete(member: Bytes): boolean {
    const score = this.#scores.get(member);
    if (score === undefined) return false;
    const [index, at] = this.#locate(precedes(member, score));
    const block = this.#blocks[index] as Scored[];
    block.splice(at, 1);
    if (block.length === 0) this.#blocks.splice(index, 1);
    this.bytes -= member.length + 2 * ELEMENT_BYTES;
    return this.#scores.delete(member);
  }

  count(before: Before): number {
    let [index, rank] = this.#locate(before);
    while (index > 0) rank += (this.#blocks[--index] as Scored[]).length;
    return rank;
  }

  rank(member: Bytes): number | undefined {
    const score = this.#scores.get(member);
    return score === undefined ? undefined : this.count(precedes(member, score));
  }

  slice(from = 0, to = this.size): Scored[] {
    const items: Scored[] = [];
    let start = 0;
    for (const block of this.#blocks) {
      if (start >= to) break;
      if (start + block.length > from) items.push(...block.slice(Math.max(from - start, 0), to - start));
      start += block.length;
    }
    return items;
  }

  copy(): SortedSet {
    const copy = new SortedSet();
    for (const { member, score } of this.slice()) copy.set(member, score);
    return copy;
  }

  #locate(before: Before): [block: number, at: number] {
    const passed = countWhile(this.#blocks, (block) => before(block[block.length - 1] as Scored));
    const index = Math.max(Math.min(passed, this.#blocks.length - 1), 0);
    return [index, countWhile(this.#blocks[index] ?? [], before)];
  }
}
