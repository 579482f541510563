import type { Bytes } from './reply.ts';

/** What one element is charged besides its bytes. It is near what the runtime spends on it. */
export const ELEMENT_BYTES = 48;

/** A ring, so that both ends and every index are reached at once. */
export class List {
  bytes = 0;
  size = 0;
  #ring: (Bytes | undefined)[] = new Array(4);
  #head = 0;

  at(index: number): Bytes {
    return this.#ring[this.#slot(index)] as Bytes;
  }

  set(index: number, item: Bytes): void {
    this.bytes += item.length - this.at(index).length;
    this.#ring[this.#slot(index)] = item;
  }

  push(item: Bytes, left = false): void {
    if (this.size === this.#ring.length) this.#resize(this.size * 2);
    if (left) this.#head = this.#slot(-1);
    this.#ring[this.#slot(left ? 0 : this.size)] = item;
    this.size++;
    this.bytes += item.length + ELEMENT_BYTES;
  }

  /** The list must not be empty. */
  pop(left: boolean): Bytes {
    const slot = this.#slot(left ? 0 : this.size - 1);
    const item = this.#ring[slot] as Bytes;
    this.#ring[slot] = undefined;
    if (left) this.#head = this.#slot(1);
    this.size--;
    this.bytes -= item.length + ELEMENT_BYTES;
    if (this.size * 8 < this.#ring.length && this.#ring.length > 8) this.#resize(this.#ring.length / 2);
    return item;
  }

  slice(from = 0, to = this.size): Bytes[] {
    const items: Bytes[] = [];
    for (let index = from; index < to; index++) items.push(this.at(index));
    return items;
  }

  replace(items: Iterable<Bytes>): this {
    this.#ring = new Array(4);
    this.#head = this.size = this.bytes = 0;
    for (const item of items) this.push(item);
    return this;
  }

  copy(): List {
    return new List().replace(this.slice());
  }

  #slot(index: number): number {
    return (this.#head + index) & (this.#ring.length - 1);
  }

  #resize(capacity: number): void {
    this.#ring = this.slice();
    this.#ring.length = capacity;
    this.#head = 0;
  }
}

export class Hash {
  bytes = 0;
  #fields = new Map<Bytes, Bytes>();

  get size(): number {
    return this.#fields.size;
  }

  get fields(): ReadonlyMap<Bytes, Bytes> {
    return this.#fields;
  }

  /** Whether the field is new. */
  set(field: Bytes, value: Bytes): boolean {
    const old = this.#fields.get(field);
    this.#fields.set(field, value);
    this.bytes += value.length + (old === undefined ? field.length + ELEMENT_BYTES : -old.length);
    return old === undefined;
  }

  delete(field: Bytes): boolean {
    const old = this.#fields.get(field);
    if (old !== undefined) this.bytes -= field.length + old.length + ELEMENT_BYTES;
    return this.#fields.delete(field);
  }

  copy(): Hash {
    const hash = new Hash();
    for (const [field, value] of this.#fields) hash.set(field, value);
    return hash;
  }
}

/** A set that is also an array, so that a random member is reached at once. */
export class Members {
  bytes = 0;
  #all: Bytes[] = [];
  #places = new Map<Bytes, number>();

  constructor(members: Iterable<Bytes> = []) {
    for (const member of members) this.add(member);
  }

  get size(): number {
    return this.#all.length;
  }

  get all(): readonly Bytes[] {
    return this.#all;
  }

  has(member: Bytes): boolean {
    return this.#places.has(member);
  }

  add(member: Bytes): boolean {
    if (this.has(member)) return false;
    this.#places.set(member, this.#all.push(member) - 1);
    this.bytes += member.length + ELEMENT_BYTES;
    return true;
  }

  delete(member: Bytes): boolean {
    const place = this.#places.get(member);
    if (place === undefined) return false;
    const last = this.#all.pop() as Bytes;
    if (place < this.#all.length) this.#all[place] = last;
    this.#places.set(last, place).delete(member);
    this.bytes -= member.length + ELEMENT_BYTES;
    return true;
  }

  copy(): Members {
    return new Members(this.#all);
  }
}
