import { once } from 'node:events';
import type { Socket } from 'node:net';
import type { ConnectionOptions, TLSSocket } from 'node:tls';
import { clip } from '../../../base/text.ts';
import { FileError, type FileProblem } from '../../../stores/tree/file-error.ts';
import type { Address } from '../../../transport/address.ts';
import { Connection } from '../../../transport/connection.ts';
import { connectTcp } from '../../../transport/tcp.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';

const MAX_REPLY_LINES = 10_000;
const PROBLEMS: [RegExp, FileProblem][] = [
  [/^(?:452|552)/, 'no_space'],
  [/^4/, 'unavailable'],
  [/no such|not found|not exist|failed to open/i, 'not_found'],
  [/not empty/i, 'not_empty'],
  [/exists/i, 'exists'],
  [/is a directory/i, 'is_folder'],
  [/not a directory/i, 'not_folder'],
];

interface Reply {
  code: number;
  /** Every line, with its code. */
  text: string;
}

export function refusalOf({ text }: Reply): FileError {
  return new FileError(PROBLEMS.find(([pattern]) => pattern.test(text))?.[1] ?? 'denied', clip(text, 200));
}

/** A client's two connections. Data connections are passive, and go to the server's own address whatever it names. */
export class Control {
  readonly stream: Connection;
  #server: Address;
  #signal: AbortSignal;
  #timeoutMs: number;
  #tls: ConnectionOptions | undefined;
  #data: Connection | undefined;
  #lacksEpsv = false;

  constructor(socket: Socket, target: Address, signal: AbortSignal, timeoutMs: number) {
    this.stream = new Connection(socket);
    this.#server = { ...target, host: socket.remoteAddress ?? target.host };
    this.#signal = signal;
    this.#timeoutMs = timeoutMs;
  }

  /** Ends both connections if `work` takes longer than a reply may. */
  async timed<T>(work: Promise<T>): Promise<T> {
    const late = new Error(`no reply in ${this.#timeoutMs / 1000} s, which is reply_timeout_secs`);
    const timer = setTimeout(() => this.close(late), this.#timeoutMs);
    return work.finally(() => clearTimeout(timer));
  }

  reply(): Promise<Reply> {
    const read = async (): Promise<Reply> => {
      const lines: string[] = [];
      do {
        const line = await this.stream.readLine({ maxBytes: 8192 });
        if (line === undefined) throw this.stream.error ?? new Error('the server closed the connection');
        if (lines.push(line) > MAX_REPLY_LINES) throw new OverLimit(`a reply is over ${MAX_REPLY_LINES} lines`);
        if (!/^[1-6]\d\d(?:[ -]|$)/.test(String(lines[0]))) throw new PeerFault('the server does not speak FTP');
      } while (!`${lines.at(-1)} `.startsWith(`${lines[0]?.slice(0, 3)} `));
      return { code: Number(lines[0]?.slice(0, 3)), text: lines.join('\n') };
    };
    return this.timed(read());
  }

  send(line: string): Promise<Reply> {
    this.stream.write(`${line}\r\n`);
    return this.reply();
  }

  async must(line: string): Promise<Reply> {
    const reply = await this.send(line);
    if (reply.code >= 400) throw refusalOf(reply);
    return reply;
  }

  async startTls(options: ConnectionOptions): Promise<void> {
    this.#tls = { ...options, host: this.#server.host };
    await this.#secure(this.stream, this.#tls);
  }

  /** Sends a command that needs a data connection, and gives that. */
  async open(line: string): Promise<Connection> {
    const data = new Connection(await connectTcp({ ...this.#server, port: await this.#passivePort() }, this.#signal));
    this.#data = data;
    try {
      const reply = await this.must(line);
      if (reply.code >= 200) throw new PeerFault(`the server began no transfer: ${clip(reply.text, 200)}`);
      // Many servers insist that the data connection resumes the control connection's session.
      if (this.#tls)
        await this.#secure(data, { ...this.#tls, session: (this.stream.socket as TLSSocket).getSession() });
      return data;
    } catch (error) {
      data.destroy();
      throw error;
    }
  }

  /** Reads how the transfer went. */
  async finish(data: Connection): Promise<void> {
    const reply = await this.reply();
    const { error } = data;
    data.destroy();
    if (reply.code >= 400) throw refusalOf(reply);
    if (error) throw error;
  }

  close(error?: Error): void {
    this.#data?.destroy(error);
    if (error) return void this.stream.destroy(error);
    this.stream.write('QUIT\r\n');
    this.stream.close();
  }

  async #passivePort(): Promise<number> {
    const extended = this.#lacksEpsv
      ? undefined
      : /^229.*\((.)\1\1(\d+)\1\)/s.exec((await this.send('EPSV')).text)?.[2];
    this.#lacksEpsv = !extended;
    const [, high, low] = extended
      ? []
      : (/(?:\d{1,3},){4}(\d{1,3}),(\d{1,3})/.exec((await this.must('PASV')).text) ?? []);
    const port = extended ? Number(extended) : Number(high) * 256 + Number(low);
    if (!(port > 0 && port <= 65_535)) throw new PeerFault('the server named no data port');
    return port;
  }

  async #secure(stream: Connection, options: ConnectionOptions): Promise<void> {
    const { connect } = await import('node:tls');
    stream.upgrade((socket) => connect({ ...options, socket }));
    const { socket } = stream;
    const closed = (): Promise<never> => Promise.reject(stream.error ?? new Error('the server closed the connection'));
    await this.timed(
      socket.destroyed ? closed() : Promise.race([once(socket, 'secureConnect'), once(socket, 'close').then(closed)]),
    );
  }
}
