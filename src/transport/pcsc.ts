// This machine's card readers. A PC/SC call cannot be interrupted, and a thread that is stuck in one would keep
// netget from exiting, so the calls are made in a process that can be killed.
import { fork } from 'node:child_process';
import { createRequire } from 'node:module';
import { RunError } from '../base/errors.ts';

export interface ReaderState {
  name: string;
  /** In hex, when a card is in it. */
  atr?: string;
}

export type ToPcsc = 'list' | { reader: string; apdu: string };
export type FromPcsc = { result: ReaderState[] | string } | { error: string };

/** It takes one call at a time. */
export class Pcsc {
  #child = fork(createRequire(import.meta.url).resolve('#pcsc-process'), {
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    execArgv: [],
  });
  #exited = new Promise<FromPcsc>((resolve) => {
    const gone = (): void => resolve({ error: 'the process that calls PC/SC has ended' });
    this.#child.on('exit', gone).on('error', gone);
  });
  #settle: ((reply: FromPcsc) => void) | undefined;

  constructor() {
    this.#child.on('message', (reply: FromPcsc) => this.#settle?.(reply));
    void this.#exited.then((reply) => this.#settle?.(reply));
  }

  async list(): Promise<ReaderState[]> {
    return (await this.#call('list')) as ReaderState[];
  }

  /** The first call connects to the card in `reader`, and shares it with other programs. */
  async transmit(reader: string, apdu: Buffer): Promise<Buffer> {
    return Buffer.from((await this.#call({ reader, apdu: apdu.toString('hex') })) as string, 'hex');
  }

  async close(): Promise<void> {
    this.#child.kill('SIGKILL');
    await this.#exited;
  }

  async #call(request: ToPcsc): Promise<ReaderState[] | string> {
    const reply = await new Promise<FromPcsc>((resolve) => {
      this.#settle = resolve;
      this.#child.send(request, (error) => error && void this.#exited.then(resolve));
    });
    if ('error' in reply) throw new RunError(reply.error);
    return reply.result;
  }
}
