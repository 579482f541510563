import { createMcpHandler, type McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { FieldError, RunError } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import { Turns } from '../base/maybe-async.ts';
import { type Desk, prepareModel } from '../desk/desk.ts';
import type { Document } from '../engine/document.ts';
import { refuseStdio } from '../transport/stdio.ts';
import { Guard } from './guard.ts';
import { checkHttpOptions, type HttpOptions, listenMcp } from './http.ts';
import { type Call, QuotingError } from './tool.ts';
import { toolServer } from './tool-server.ts';

const MAX_WARNINGS = 20;
const MAX_QUEUED = 256;

/** A fault is named by the caller's own field, with no index in front. */
function documentFor(action: Fields): Document {
  return { actions: [action], blame: ({ path, problem }) => new FieldError(path.slice(1), problem) };
}

/** MCP on stdio, or with `http` on a port. */
export class McpDoor {
  #desk: Desk;
  #http: HttpOptions | undefined;
  #guard: Guard;
  /** Changes to instances take turns, so that two at once cannot undo each other. */
  #changes = new Turns();
  #warnings: string[] | undefined;

  constructor(desk: Desk, http: HttpOptions | undefined) {
    this.#desk = desk;
    this.#http = http;
    this.#guard = new Guard(desk);
    desk.log.secrets.add(http?.token);
    if (http) checkHttpOptions(http);
    refuseStdio('The stdio protocol cannot run under MCP. Use socket_file or named_pipe.');
    desk.open({
      // Results are in the journal, and stdout is for MCP alone.
      print() {},
      confirm: async () => undefined,
      async consent(what) {
        if (desk.allows.downloads) return;
        throw new RunError(
          `An instruction needs a model. Write event_handlers instead, or start netget with --yes to download ${what}.`,
        );
      },
      showLog: (level, line, isTraffic) => {
        if (level === 'warn' && !isTraffic && Number(this.#warnings?.length) < MAX_WARNINGS) this.#warnings?.push(line);
        return false;
      },
    });
  }

  async serve(): Promise<{ ended: Promise<void>; url?: string; close(): Promise<void> }> {
    const desk = this.#desk;
    const server = (): McpServer =>
      toolServer((signal) => ({ desk, signal, apply: (action) => this.#apply(action, signal) }));
    let lastFault = 'the transport has closed';
    const onerror = (error: Error): void => {
      lastFault = error.message;
      desk.log.traffic('debug', () => `MCP: ${error.message}`);
    };
    if (!this.#http) {
      const { stdin } = process;
      // The SDK pauses the input when it gives up, as it does for a message that is too long.
      const ended = new Promise<void>((resolve, reject) =>
        stdin
          .once('end', resolve)
          .once('close', resolve)
          .once('pause', () =>
            stdin.readableEnded ? resolve() : reject(new RunError(`MCP has stopped: ${lastFault}.`)),
          ),
      );
      ended.catch(() => {});
      const handle = serveStdio(server, { onerror });
      desk.log.info('MCP is served on stdin and stdout.');
      return { ended, close: () => handle.close().finally(() => process.stdin.destroy()) };
    }
    const handler = createMcpHandler(server, { onerror });
    const listening = await listenMcp(this.#http, handler.fetch);
    desk.log.info(`MCP is served at ${listening.url}${this.#http.token ? ', to callers with the token' : ''}`);
    return { ended: new Promise(() => {}), url: listening.url, close: () => handler.close().finally(listening.close) };
  }

  async #apply(written: Fields, signal: AbortSignal): ReturnType<Call['apply']> {
    const run = async (): Promise<unknown> => {
      signal.throwIfAborted();
      const checked = await this.#desk.engine.check(documentFor(await this.#guard.check(written)));
      await prepareModel(this.#desk, checked, signal);
      const [made] = await checked.apply().catch((error: unknown) => {
        throw error instanceof RunError && /_client$/.test(String(written.type))
          ? new QuotingError(error.message)
          : error;
      });
      return made;
    };
    // The others may wait for a peer, or be what a peer waits for.
    if (!/^(?:open|update)_/.test(String(written.type))) return { made: await run(), warnings: [] };
    if (this.#changes.waiting >= MAX_QUEUED) throw new RunError(`${MAX_QUEUED} changes are waiting already.`);
    return this.#changes.take(async () => {
      const warnings: string[] = [];
      this.#warnings = warnings;
      try {
        return { made: await run(), warnings };
      } finally {
        this.#warnings = undefined;
      }
    });
  }
}
