import { Log, type MessageLevel } from '../../src/base/log.ts';
import type { Client } from '../../src/engine/client.ts';
import { documentOf } from '../../src/engine/document.ts';
import { Engine } from '../../src/engine/engine.ts';
import type { Server } from '../../src/engine/server.ts';
import type { Action } from '../../src/kit/vocabulary.ts';

/** The product's log holds back a flood of lines, and the one that marks a bug could be among them. */
class WholeLog extends Log {
  override traffic(level: MessageLevel, message: () => string): void {
    if (this.shows(level)) this.write(level, message());
  }
}

/** An engine with no model, which keeps nothing but the log lines that mark a bug of ours. */
export class Stage {
  readonly engine: Engine;
  readonly bugs: string[] = [];
  #opened: Server | Client | undefined;

  constructor(root?: string) {
    const log = new WholeLog('warn', (_level, line) => {
      if (line.includes('the connection failed')) this.bugs.push(line);
    });
    const onOpen = (instance: Server | Client): void => {
      this.#opened = instance;
    };
    this.engine = new Engine({ log, root, print() {}, showsExchanges: true, onOpen });
  }

  async open<I extends Server | Client>(action: Action): Promise<I> {
    await this.engine.apply(documentOf([action]));
    return this.#opened as I;
  }

  /** Runs a client's steps and closes it. It gives why the client failed, if it did. */
  async talk(action: Action): Promise<string | undefined> {
    const client = await this.open<Client>(action);
    await client.idle();
    await client.close();
    return client.failure?.message;
  }
}
