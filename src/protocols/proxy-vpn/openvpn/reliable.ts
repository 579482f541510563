// The control channel of one key: numbered packets, sent until they are acknowledged, that carry TLS.
import { Duplex } from 'node:stream';
import { OverLimit } from '../../../wire/fault.ts';
import { type Control, OPCODES } from './packets.ts';

/** OpenVPN's own sizes: older peers hold 8 packets that are out of order, and newer ones send up to 6 ahead. */
const [SEND_WINDOW, RECEIVE_WINDOW, ACKS_PER_PACKET] = [4, 12, 4];
const [PAYLOAD_BYTES, MAX_PAYLOAD_BYTES] = [1100, 4096];
const MAX_UNACKNOWLEDGED = 128;
const MAX_HEARD_BYTES = 1024 * 1024;
const [FIRST_WAIT_MS, LONGEST_WAIT_MS] = [1000, 8000];

type Emit = (opcode: number, acks: number[], body?: Control['body']) => void;

export class Reliable {
  #emit: Emit;
  #stream: Duplex | undefined;
  #unacknowledged: { opcode: number; id: number; payload: Buffer; dueAt: number; waitMs: number }[] = [];
  #early = new Map<number, Buffer>();
  #recent: number[] = [];
  #count = { sent: 0, heard: 0, heardBytes: 0 };

  constructor(emit: Emit) {
    this.#emit = emit;
  }

  /** The payloads, in order. */
  get stream(): Duplex {
    this.#stream ??= new Duplex({
      read() {},
      write: (chunk: Buffer, _encoding, done) => {
        if (this.#unacknowledged.length > MAX_UNACKNOWLEDGED)
          return done(new OverLimit('the peer acknowledges too little'));
        for (let at = 0; at < chunk.length; at += PAYLOAD_BYTES)
          this.send(OPCODES.control, chunk.subarray(at, at + PAYLOAD_BYTES));
        done();
      },
    });
    return this.#stream;
  }

  /** The peer has all that was sent. */
  get isSettled(): boolean {
    return this.#unacknowledged.length === 0;
  }

  send(opcode: number, payload: Buffer = Buffer.alloc(0)): void {
    this.#unacknowledged.push({ opcode, id: this.#count.sent++, payload, dueAt: 0, waitMs: FIRST_WAIT_MS });
    this.flush();
  }

  /** Answers the peer's reset with ours. It is sent only in reply, so a forged source gets one packet for one. */
  answerReset(opcode: number): void {
    [this.#recent, this.#count.sent, this.#count.heard] = [[0], 1, 1];
    this.#emit(opcode, this.#recent, { id: 0, payload: Buffer.alloc(0) });
  }

  hear({ head, acks, body }: Control): void {
    this.#unacknowledged = this.#unacknowledged.filter(({ id }) => !acks?.ids.includes(id));
    const count = this.#count;
    if (body && head.opcode !== OPCODES.ack && body.id < count.heard + RECEIVE_WINDOW) {
      if (body.payload.length > MAX_PAYLOAD_BYTES || count.heardBytes > MAX_HEARD_BYTES)
        throw new OverLimit('the control channel carries too much');
      this.#recent = [body.id, ...this.#recent.filter((id) => id !== body.id)].slice(0, ACKS_PER_PACKET);
      if (body.id >= count.heard)
        this.#early.set(body.id, head.opcode === OPCODES.control ? body.payload : Buffer.alloc(0));
      this.#emit(OPCODES.ack, this.#recent);
      for (let next = this.#early.get(count.heard); next; next = this.#early.get(count.heard)) {
        this.#early.delete(count.heard++);
        count.heardBytes += next.length;
        if (next.length > 0) this.stream.push(next);
      }
    }
    this.flush();
  }

  /** Sends what is new or overdue, as far as the window goes. */
  flush(): void {
    const [now, first] = [performance.now(), this.#unacknowledged[0]?.id ?? 0];
    for (const packet of this.#unacknowledged) {
      if (packet.id >= first + SEND_WINDOW || now < packet.dueAt) continue;
      packet.dueAt = now + packet.waitMs;
      packet.waitMs = Math.min(2 * packet.waitMs, LONGEST_WAIT_MS);
      this.#emit(packet.opcode, this.#recent, packet);
    }
  }
}
