import type { Socket } from 'node:net';
import ssh2, { type ClientChannel, type ConnectConfig } from 'ssh2';
import type Protocol from 'ssh2/lib/protocol/Protocol.js';
import { messageOf } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import { Deadline } from '../../../transport/deadline.ts';
import { PeerFault } from '../../../wire/fault.ts';
import type { Await } from './sftp-client.ts';
import { gatherVersion } from './version-line.ts';

const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;

export interface Ran {
  output: string;
  stderr: string;
  exit_code?: number;
}

/** ssh2's client, with every wait bounded and every failure in one place. */
export class ClientConnection {
  readonly client = new ssh2.Client();
  /** How long the server may stay silent while we wait. */
  patienceSecs: number;
  /** It gets no error when the server just hung up between steps. */
  onEnd: ((error?: Error) => void) | undefined;
  #socket: Socket;
  #failure: Error | undefined;
  #waiting = new Set<(error: Error) => void>();
  #deadline = new Deadline(() => this.fail(new Error(`no reply in ${this.patienceSecs} s`)));

  constructor(socket: Socket, patienceSecs: number) {
    this.#socket = socket;
    this.patienceSecs = patienceSecs;
    this.client.on('error', (error) => {
      const isSlip = error instanceof TypeError || error instanceof RangeError;
      if (error.level === 'client-authentication') this.fail(new Error('the login was refused'));
      else
        this.fail(
          isSlip ? new PeerFault('the server sent a malformed message') : new Error(clip(messageOf(error), 200)),
        );
    });
    socket.on('close', () => this.fail(new Error('the server hung up'), true));
  }

  wait: Await = (start) =>
    new Promise((resolve, reject) => {
      if (this.#failure) return reject(this.#failure);
      const done = (error?: Error | null, result?: unknown): void => {
        this.#waiting.delete(done);
        this.#heard();
        if (error) reject(error);
        else resolve(result as never);
      };
      this.#waiting.add(done);
      this.#heard();
      start(done);
    });

  async logIn(config: ConnectConfig): Promise<void> {
    const ready = this.wait((done) =>
      this.client.once('ready', () => done()).connect({ ...config, sock: this.#socket, readyTimeout: 0 }),
    );
    const wire = Reflect.get(this.client, '_protocol') as Protocol | undefined;
    if (wire) gatherVersion(wire, /^SSH-.*\r?\n/m);
    await ready;
    if (wire) this.#refuseEmptyData(wire);
  }

  /** With a packet size of 0 from the server, ssh2 would send empty messages for ever. */
  #refuseEmptyData(wire: Protocol): void {
    const send = wire.channelData.bind(wire);
    wire.channelData = (id, data) => {
      if (data.length === 0) throw new PeerFault('the server allows no data on a channel');
      send(id, data);
    };
  }

  run(command: string, input: string): Promise<Ran> {
    return this.wait<Ran>((done) =>
      this.client.exec(command, (error, channel) => (error ? done(error) : this.#collect(channel, input, done))),
    );
  }

  fail(error: Error, isOrderly = false): void {
    if (this.#failure) return;
    this.#failure = error;
    const waiting = [...this.#waiting];
    for (const done of waiting) done(error);
    this.#deadline.cancel();
    this.#socket.destroy();
    if (waiting.length === 0) this.onEnd?.(isOrderly ? undefined : error);
  }

  close(): void {
    this.onEnd = undefined;
    this.client.end();
    this.fail(new Error('the client has closed'));
  }

  #heard(): void {
    if (this.#waiting.size > 0) this.#deadline.arm(this.patienceSecs * 1000);
    else this.#deadline.hold();
  }

  #collect(channel: ClientChannel, input: string, done: (error: undefined, ran: Ran) => void): void {
    const [output, stderr]: [Buffer[], Buffer[]] = [[], []];
    let [bytes, open] = [0, 2];
    let status: number | undefined;
    const into = (chunks: Buffer[]) => (chunk: Buffer) => {
      bytes += chunk.length + 16;
      if (bytes > MAX_OUTPUT_BYTES) return this.fail(new Error('the output is over 16 MiB'));
      chunks.push(chunk);
      this.#heard();
    };
    const closed = (): unknown =>
      --open === 0 &&
      done(undefined, {
        output: Buffer.concat(output).toString(),
        stderr: Buffer.concat(stderr).toString(),
        exit_code: status,
      });
    channel.on('exit', (code: number | null) => {
      status = code ?? undefined;
    });
    channel
      .on('data', into(output))
      .once('close', closed)
      .on('error', (error: Error) => this.fail(error));
    channel.stderr.on('data', into(stderr)).once('end', closed);
    if (input) channel.end(input);
    else channel.end();
  }
}
