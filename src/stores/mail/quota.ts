/** What is charged for a message's or a mailbox's bookkeeping, flags and name included. */
export const ENTRY_BYTES = 512;

/** The store has no room. Whatever throws it has changed nothing. */
export class StoreFull extends Error {
  constructor() {
    super('the mail store is full');
  }
}

export class Quota {
  readonly maxBytes: number;
  usedBytes = 0;

  constructor(maxBytes: number) {
    this.maxBytes = maxBytes;
  }

  hasRoom(bytes: number): boolean {
    return this.usedBytes + bytes <= this.maxBytes;
  }

  need(bytes: number): void {
    if (!this.hasRoom(bytes)) throw new StoreFull();
  }
}
