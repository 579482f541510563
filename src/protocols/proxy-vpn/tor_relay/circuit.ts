// A circuit that ends here, and its streams, with their windows (tor-spec, "Flow control").
import { Sleepers } from '../../../base/maybe-async.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode } from '../../../wire/layout.ts';
import { StreamReader } from '../../../wire/stream-reader.ts';
import { OnionLayer, type RelayMessage } from './onion-layer.ts';
import { END_REASON, MAX_DATA_BYTES, provenSendme } from './packets.ts';

const [CIRCUIT_WINDOW, CIRCUIT_STEP] = [1000, 100];
const [STREAM_WINDOW, STREAM_STEP] = [500, 50];

interface Carrier {
  send(body: Buffer): void;
  drained(): Promise<void>;
}

export class Circuit {
  readonly id: number;
  readonly carrier: Carrier;
  readonly streams = new Map<number, Stream>();
  /** Its streams wait here for input and for room in a window. */
  readonly sleepers = new Sleepers();
  #forward: OnionLayer;
  #backward: OnionLayer;
  #window = CIRCUIT_WINDOW;
  #received = 0;
  /** What the SENDMEs that are due must quote. */
  #proofs: Buffer[] = [];

  constructor(id: number, keys: Buffer, carrier: Carrier) {
    this.id = id;
    this.carrier = carrier;
    this.#forward = new OnionLayer(keys, 'forward');
    this.#backward = new OnionLayer(keys, 'backward');
  }

  get hasRoom(): boolean {
    return this.#window > 0;
  }

  send(command: RelayMessage['command'], stream: number, data: Buffer = Buffer.alloc(0)): void {
    this.carrier.send(this.#backward.seal({ command, stream, data }));
    if (command === 'DATA' && --this.#window % CIRCUIT_STEP === 0) this.#proofs.push(this.#backward.latest);
  }

  /** Sees to data, windows and the ends of streams, and gives any other message. */
  receive(body: Buffer): RelayMessage | undefined {
    const message = this.#forward.open(body);
    const stream = this.streams.get(message.stream);
    if (message.command === 'DATA') {
      if (++this.#received % CIRCUIT_STEP === 0)
        this.send('SENDME', 0, provenSendme.build({ digest: this.#forward.latest }));
      stream?.take(message.data);
    } else if (message.command === 'SENDME' && message.stream === 0) this.#widen(message.data);
    else if (message.command === 'SENDME') stream?.widen();
    else if (message.command === 'END') stream?.drop();
    else return message;
    this.sleepers.wake();
    return undefined;
  }

  close(): void {
    for (const stream of this.streams.values()) stream.drop();
  }

  #widen(data: Buffer): void {
    const proof = this.#proofs.shift();
    // Version 0 quotes nothing.
    if (!proof || (data[0] && !decode(provenSendme, data).digest.equals(proof)))
      throw new PeerFault('a SENDME is for cells that were not sent');
    this.#window += CIRCUIT_STEP;
  }
}

export class Stream extends StreamReader {
  readonly circuit: Circuit;
  #id: number;
  #life = new AbortController();
  #unread: Buffer[] = [];
  #window = STREAM_WINDOW;
  #theirWindow = STREAM_WINDOW;

  constructor(circuit: Circuit, id: number) {
    super(() => this.#next());
    this.circuit = circuit;
    this.#id = id;
    circuit.streams.set(id, this);
  }

  get signal(): AbortSignal {
    return this.#life.signal;
  }

  connect(): void {
    if (!this.signal.aborted) this.circuit.send('CONNECTED', this.#id);
  }

  async write(bytes: Buffer): Promise<void> {
    for (let at = 0; at < bytes.length; at += MAX_DATA_BYTES) {
      await this.circuit.carrier.drained();
      while (!this.signal.aborted && !(this.#window > 0 && this.circuit.hasRoom)) await this.circuit.sleepers.sleep();
      if (this.signal.aborted) return;
      this.#window--;
      this.circuit.send('DATA', this.#id, bytes.subarray(at, at + MAX_DATA_BYTES));
    }
  }

  end(reason: keyof typeof END_REASON): void {
    if (!this.signal.aborted) this.circuit.send('END', this.#id, Buffer.of(END_REASON[reason]));
    this.drop();
  }

  drop(): void {
    if (this.signal.aborted) return;
    this.circuit.streams.delete(this.#id);
    this.#life.abort();
    this.circuit.sleepers.wake();
  }

  take(data: Buffer): void {
    if (--this.#theirWindow < 0) throw new PeerFault('a stream has overrun its window');
    this.#unread.push(data);
  }

  widen(): void {
    this.#window += STREAM_STEP;
    if (this.#window > STREAM_WINDOW) throw new PeerFault('a SENDME is for cells that were not sent');
  }

  /** The peer's window opens only as its data is read, which bounds what waits for a slow handler. */
  async #next(): Promise<Buffer | undefined> {
    while (!this.signal.aborted) {
      const data = Buffer.concat(this.#unread.splice(0));
      for (; this.#theirWindow <= STREAM_WINDOW - STREAM_STEP; this.#theirWindow += STREAM_STEP)
        this.circuit.send('SENDME', this.#id);
      if (data.length > 0) return data;
      await this.circuit.sleepers.sleep();
    }
    return undefined;
  }
}
