const MAX_QUEUED_MESSAGES = 16_384;
const MAX_QUEUED_BYTES = 8 * 1024 * 1024;

/** A host's wish to read. It is completed with bytes, or with nothing for a stall. */
export interface Read {
  length: number;
  complete(data: Buffer | undefined): void;
}

export interface Pace {
  /** From the host's first read to the first message. */
  firstMs: number;
  /** The least time between two messages. */
  gapMs: number;
}

/** Where a device's messages meet its host's reads. A read takes from one message alone, as a short packet ends it. */
export class InEndpoint {
  pace: Pace | undefined;
  #messages: (Buffer | 'stall')[] = [];
  #bytes = 0;
  #reads: Read[] = [];
  #wasRead = false;
  #isHalted = false;
  #pause: NodeJS.Timeout | undefined;

  get isHalted(): boolean {
    return this.#isHalted;
  }

  /** How many messages wait for the host. */
  get unread(): number {
    return this.#messages.length;
  }

  /** Takes all of the messages, or none if they do not fit. */
  send(messages: readonly (Buffer | 'stall')[]): boolean {
    const bytes = messages.reduce((sum, message) => sum + (message === 'stall' ? 0 : message.length), this.#bytes);
    if (bytes > MAX_QUEUED_BYTES || this.#messages.length + messages.length > MAX_QUEUED_MESSAGES) return false;
    this.#bytes = bytes;
    for (const message of messages) this.#messages.push(message);
    this.#deliver();
    return true;
  }

  read(read: Read): void {
    this.#reads.push(read);
    if (!this.#wasRead) this.#wait(this.pace?.firstMs);
    this.#wasRead = true;
    this.#deliver();
  }

  cancel(read: Read): void {
    this.#reads = this.#reads.filter((other) => other !== read);
  }

  setHalted(isHalted: boolean): void {
    this.#isHalted = isHalted;
    this.#deliver();
  }

  /** Drops what the host has not read. */
  clear(): void {
    clearTimeout(this.#pause);
    this.#pause = undefined;
    this.#messages = [];
    this.#bytes = 0;
    this.#wasRead = this.#reads.length > 0;
  }

  #wait(milliseconds = 0): void {
    if (milliseconds === 0) return;
    this.#pause = setTimeout(() => {
      this.#pause = undefined;
      this.#deliver();
    }, milliseconds);
  }

  #deliver(): void {
    for (;;) {
      const [read, message] = [this.#reads[0], this.#messages[0]];
      if (!read) return;
      if (this.#isHalted) {
        this.#reads.shift()?.complete(undefined);
      } else if (message === 'stall') {
        this.#messages.shift();
        this.#isHalted = true;
      } else {
        if (!message || this.#pause) return;
        const taken = message.subarray(0, read.length);
        if (taken.length < message.length) this.#messages[0] = message.subarray(taken.length);
        else this.#messages.shift();
        this.#bytes -= taken.length;
        this.#wait(this.pace?.gapMs);
        this.#reads.shift()?.complete(taken);
      }
    }
  }
}
