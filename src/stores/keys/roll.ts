import type { Bytes } from './reply.ts';

/** Who has an interest in each name, in order of arrival. */
export class Roll<T> extends Map<Bytes, Set<T>> {
  join(name: Bytes, member: T): void {
    if (!this.get(name)?.add(member)) this.set(name, new Set([member]));
  }

  leave(name: Bytes, member: T): void {
    const members = this.get(name);
    if (members?.delete(member) && members.size === 0) this.delete(name);
  }
}
