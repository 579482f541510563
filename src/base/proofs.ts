import { timingSafeEqual } from 'node:crypto';

/** In constant time, for signatures and other proofs, whose length is no secret. */
export function isSameProof(a: Buffer | string, b: Buffer | string): boolean {
  const [left, right] = [Buffer.from(a), Buffer.from(b)];
  return left.length === right.length && timingSafeEqual(left, right);
}
