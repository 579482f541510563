import { tagged } from '../../../base/stealth.ts';
import type { Line } from '../../../kit/shell/console.ts';
import type { Connection } from '../../../transport/connection.ts';
import { OverLimit } from '../../../wire/fault.ts';
import { StreamReader } from '../../../wire/stream-reader.ts';
import { escapeData, Telnet, toTerminal } from './codec.ts';
import type { TelnetAction } from './vocabulary.ts';

const LINE = { maxBytes: 8192 };

export class Terminal {
  #stream: Connection;
  #telnet: Telnet;
  #input: StreamReader;
  #midLine = false;

  constructor(stream: Connection) {
    this.#stream = stream;
    this.#telnet = new Telnet((bytes) => stream.write(bytes));
    this.#input = new StreamReader(async () => {
      const chunk = await stream.read();
      return chunk && this.#telnet.decode(chunk);
    });
  }

  say(text: string, secret = false): void {
    if (secret) this.#telnet.hideInput(true);
    this.#stream.write(toTerminal(text));
    if (text) this.#midLine = !text.endsWith('\n');
  }

  /** Our own words, on a line of their own. */
  notify(text: string): void {
    this.say(`${this.#midLine ? '\n' : ''}${tagged(text)}\n`);
  }

  async readLine(): Promise<string | undefined> {
    const line = await this.#input.readLine(LINE).catch((error: unknown) => {
      if (error instanceof OverLimit) this.notify('line too long');
      throw error;
    });
    // The peer's Enter was hidden with the rest.
    if (this.#telnet.hiding) this.say('\n');
    this.#telnet.hideInput(false);
    return this.#stream.closed ? undefined : line;
  }

  /** From here on each key arrives by itself. A peer that does not negotiate still sends lines, and gets no echo. */
  characterMode(): Line {
    const [stream, telnet] = [this.#stream, this.#telnet];
    telnet.offerCharacterMode();
    return {
      read: () => this.#input.read(),
      write(bytes) {
        stream.write(escapeData(bytes));
        return stream.drained();
      },
      screen: {
        columns: 80,
        get echoes() {
          return telnet.echoes;
        },
      },
    };
  }

  perform = (step: TelnetAction): void => {
    if (step.type === 'send_telnet_line') this.say(step.line.endsWith('\n') ? step.line : `${step.line}\n`);
    if (step.type === 'send_telnet_message') this.say(step.message);
    if (step.type === 'send_telnet_prompt') this.say(step.prompt, step.secret);
    if (step.type === 'close_connection') this.#stream.close();
  };
}
