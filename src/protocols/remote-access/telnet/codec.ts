import { OverLimit } from '../../../wire/fault.ts';

const [SE, SB, WILL, WONT, DO, DONT, IAC] = [240, 250, 251, 252, 253, 254, 255];
const [NUL, LF, CR] = [0, 10, 13];
const VERBS: Record<number, string> = { [WILL]: 'WILL', [WONT]: 'WONT', [DO]: 'DO', [DONT]: 'DONT' };
const MAX_SUBNEGOTIATION_BYTES = 8192;

export const OPTIONS = { ECHO: 1, SUPPRESS_GO_AHEAD: 3, TIMING_MARK: 6 } as const;

/** Text as the network virtual terminal wants it (RFC 854). UTF-8 never holds an IAC byte. */
export function toTerminal(text: string): Buffer {
  return Buffer.from(text.replace(/\r\n|\n|\r/g, (end) => (end === '\r' ? '\r\0' : '\r\n')));
}

/** Any bytes, with each IAC doubled. */
export function escapeData(bytes: Buffer): Buffer {
  return bytes.includes(IAC) ? Buffer.from(bytes.toString('latin1').replaceAll('\xff', '\xff\xff'), 'latin1') : bytes;
}

/** One side of a connection: it takes commands out of the input, and answers the peer's proposals. */
export class Telnet {
  #write: (bytes: Buffer) => void;
  #accepted: readonly number[];
  #onOption: ((verb: string, option: number) => void) | undefined;
  #state: 'data' | 'command' | 'option' | 'sub' | 'sub-command' = 'data';
  #verb = 0;
  #subBytes = 0;
  #afterCr = false;
  #hiding = false;
  #answered = new Set<number>();
  #isInCharacterMode = false;
  /** In character mode: the peer has agreed that we echo. */
  echoes = false;

  /** The peer may turn on the `accepted` options for its own side. Every other proposal is refused. */
  constructor(
    write: (bytes: Buffer) => void,
    accepted: readonly number[] = [],
    onOption?: (verb: string, option: number) => void,
  ) {
    this.#write = write;
    this.#accepted = accepted;
    this.#onOption = onOption;
  }

  /** Offering to echo, and then not echoing, is how telnet hides a password. */
  hideInput(hidden: boolean): void {
    if (hidden !== this.#hiding) this.#write(Buffer.of(IAC, hidden ? WILL : WONT, OPTIONS.ECHO));
    this.#hiding = hidden;
  }

  /** Offers to echo, and so has the peer send each key as it is pressed (RFC 857 and 858). */
  offerCharacterMode(): void {
    this.#isInCharacterMode = true;
    this.#write(Buffer.of(IAC, WILL, OPTIONS.SUPPRESS_GO_AHEAD, IAC, WILL, OPTIONS.ECHO));
  }

  get hiding(): boolean {
    return this.#hiding;
  }

  /** The data in `chunk`, with each of CR LF, CR NUL and a bare CR as one LF. A command may straddle chunks. */
  decode(chunk: Buffer): Buffer {
    const data = Buffer.allocUnsafe(chunk.length);
    let length = 0;
    for (const byte of chunk) {
      if (!this.#isData(byte)) continue;
      if (!(this.#afterCr && (byte === LF || byte === NUL))) data[length++] = byte === CR ? LF : byte;
      this.#afterCr = byte === CR;
    }
    return data.subarray(0, length);
  }

  #isData(byte: number): boolean {
    const state = this.#state;
    if (state === 'data') {
      if (byte === IAC) this.#state = 'command';
      return byte !== IAC;
    }
    if (state === 'command') {
      this.#state = byte === SB ? 'sub' : VERBS[byte] ? 'option' : 'data';
      this.#verb = byte;
      this.#subBytes = 0;
      return byte === IAC;
    }
    if (state === 'option') {
      this.#state = 'data';
      this.#negotiate(this.#verb, byte);
    } else if (++this.#subBytes > MAX_SUBNEGOTIATION_BYTES) {
      throw new OverLimit(`a subnegotiation is over ${MAX_SUBNEGOTIATION_BYTES} bytes`);
    } else if (state === 'sub') {
      if (byte === IAC) this.#state = 'sub-command';
    } else {
      this.#state = byte === SE ? 'data' : 'sub';
    }
    return false;
  }

  /** Each proposal is answered once, so that two sides cannot loop (RFC 1143). */
  #negotiate(verb: number, option: number): void {
    const key = verb * 256 + option;
    const accepted = this.#accepted.includes(option);
    const isOffered = this.#isInCharacterMode && (option === OPTIONS.ECHO || option === OPTIONS.SUPPRESS_GO_AHEAD);
    if (isOffered && (verb === DO || verb === DONT)) {
      if (option === OPTIONS.ECHO) this.echoes = verb === DO;
      return;
    }
    if (verb === WONT && accepted && this.#answered.delete(WILL * 256 + option))
      this.#write(Buffer.of(IAC, DONT, option));
    // A client discards output after Ctrl+C until each timing mark is answered.
    if (this.#answered.has(key) && option !== OPTIONS.TIMING_MARK) return;
    if (verb === DO && option === OPTIONS.ECHO && this.#hiding) return;
    if (verb === WILL) this.#write(Buffer.of(IAC, accepted ? DO : DONT, option));
    if (verb === DO) this.#write(Buffer.of(IAC, WONT, option));
    if (!this.#answered.has(key)) this.#onOption?.(String(VERBS[verb]), option);
    this.#answered.add(key);
  }
}
