// What replicas share through Redis or Valkey: the token budget, the model's replies and one journal.
import { hostname } from 'node:os';
import { Redis } from 'ioredis';
import { messageOf, UsageError } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import type { SharedModelState } from '../model/options.ts';

/** The number is the version of the keys' format. */
const PREFIX = 'netget:1:';
const TIMEOUT_MS = 1000;
const RETRY_MS = 500;
const CLOSE_WAIT_MS = 1000;
/** The window is counted in this many parts, and one more that it partly covers. */
const WINDOW_PARTS = 10;
const STREAM_ENTRIES = 100_000;
const MAX_HELD_LINES = 100_000;
const MAX_HELD_LENGTH = 64 * 1024 * 1024;
const BATCH_LINES = 1000;
const BATCH_LENGTH = 1024 * 1024;

export class SharedState implements SharedModelState {
  #redis: Redis;
  #log: Log;
  #partMs: number;
  #replica = `${hostname()}:${process.pid}`;
  #wasUp = true;
  /** What has not reached the server yet. */
  #tokens = 0;
  #lines: string[] = [];
  #linesLength = 0;
  #dropped = 0;
  #sending: Promise<void> | undefined;
  #retry: NodeJS.Timeout | undefined;

  constructor(url: string, windowSecs: number, log: Log) {
    const { protocol, password = '', pathname = '' } = URL.canParse(url) ? new URL(url) : {};
    if (!/^rediss?:$/.test(String(protocol)) || !/^(?:\/\d*)?$/.test(pathname)) {
      throw new UsageError('--state takes redis://[USER:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS.');
    }
    log.secrets.add(password);
    this.#log = log;
    this.#partMs = (windowSecs * 1000) / WINDOW_PARTS;
    this.#redis = new Redis(url, {
      lazyConnect: true,
      // A command fails at once while the server is away, and is never sent again behind our back.
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      maxRetriesPerRequest: 0,
      commandTimeout: TIMEOUT_MS,
      connectTimeout: 2 * TIMEOUT_MS,
      disconnectTimeout: 0,
      retryStrategy: () => RETRY_MS,
    });
    this.#redis
      .on('error', (error) => this.#note(false, error))
      .on('reconnecting', () => this.#note(false, 'the connection was lost'))
      .on('ready', () => {
        this.#note(true);
        void this.#send();
      });
  }

  get isUp(): boolean {
    return this.#wasUp && this.#redis.status === 'ready';
  }

  /** A server that is down is no reason not to serve. */
  async connect(): Promise<void> {
    await this.#redis.connect().catch((error: unknown) => this.#note(false, error));
  }

  async spent(): Promise<{ window: number; total: number }> {
    const part = Math.floor(Date.now() / this.#partMs);
    const parts = Array.from({ length: WINDOW_PARTS + 1 }, (_, back) => this.#partKey(part - back));
    const [total = 0, ...counts] = (await this.#watched(this.#redis.mget(`${PREFIX}tokens`, ...parts))).map(Number);
    return { total: total + this.#tokens, window: counts.reduce((sum, count) => sum + count, this.#tokens) };
  }

  /** After a timeout it is not known whether they were counted, so they are counted again. */
  async spend(more: number): Promise<void> {
    const tokens = this.#tokens + more;
    if (tokens === 0) return;
    this.#tokens = 0;
    const key = this.#partKey(Math.floor(Date.now() / this.#partMs));
    const counting = this.#redis.multi().incrby(`${PREFIX}tokens`, tokens).incrby(key, tokens);
    await this.#all(counting.pexpire(key, Math.ceil(this.#partMs * (WINDOW_PARTS + 2)))).catch(() => {
      this.#tokens += tokens;
      this.#sendLater();
    });
  }

  async recall(key: string): Promise<string | undefined> {
    return (await this.#watched(this.#redis.get(`${PREFIX}reply:${key}`)).catch(() => null)) ?? undefined;
  }

  async keep(key: string, reply: string, secs: number): Promise<boolean> {
    const keeping = this.#redis.set(`${PREFIX}reply:${key}`, reply, 'PX', Math.ceil(secs * 1000));
    return (await this.#watched(keeping).catch(() => undefined)) === 'OK';
  }

  /** Adds a journal line to the stream. While the server is away, lines are held up to a limit. */
  append(line: string): void {
    if (this.#lines.length >= MAX_HELD_LINES || this.#linesLength > MAX_HELD_LENGTH) {
      this.#dropped++;
      return;
    }
    this.#lines.push(line);
    this.#linesLength += line.length;
    if (this.isUp) void this.#send();
    else this.#sendLater();
  }

  async close(): Promise<void> {
    const late = setTimeout(() => this.#redis.disconnect(), CLOSE_WAIT_MS);
    await this.#send();
    clearTimeout(late);
    clearTimeout(this.#retry);
    this.#redis.disconnect();
    this.#dropped += this.#lines.length;
    this.#reportDropped();
  }

  #partKey(part: number): string {
    return `${PREFIX}tokens:${this.#partMs}:${part}`;
  }

  #send(): Promise<void> {
    this.#sending ??= this.#sendAll()
      .catch(() => this.#sendLater())
      .finally(() => {
        this.#sending = undefined;
      });
    return this.#sending;
  }

  #sendLater(): void {
    this.#retry ??= setTimeout(() => {
      this.#retry = undefined;
      void this.#send();
    }, RETRY_MS).unref();
  }

  async #sendAll(): Promise<void> {
    await this.spend(0);
    while (this.#lines.length > 0) {
      const batch = this.#redis.pipeline();
      let length = 0;
      for (const line of this.#lines.slice(0, BATCH_LINES)) {
        batch.xadd(`${PREFIX}journal`, 'MAXLEN', '~', STREAM_ENTRIES, '*', 'replica', this.#replica, 'line', line);
        length += line.length;
        if (length > BATCH_LENGTH) break;
      }
      await this.#all(batch);
      this.#lines.splice(0, batch.length);
      this.#linesLength -= length;
    }
    this.#reportDropped();
  }

  #reportDropped(): void {
    const dropped = this.#dropped;
    if (dropped > 0) this.#log.traffic('warn', () => `The shared journal lacks ${dropped} lines of this replica.`);
    this.#dropped = 0;
  }

  #all(commands: ReturnType<Redis['pipeline']>): Promise<void> {
    return this.#watched(
      commands.exec().then((results) => {
        const [error] = results?.find(([failure]) => failure) ?? [];
        if (error) throw error;
      }),
    );
  }

  async #watched<T>(command: Promise<T>): Promise<T> {
    try {
      const result = await command;
      this.#note(true);
      return result;
    } catch (error) {
      this.#note(false, error);
      throw error;
    }
  }

  #note(isUp: boolean, error?: unknown): void {
    if (isUp === this.#wasUp) return;
    this.#wasUp = isUp;
    if (isUp) this.#log.traffic('info', () => 'The shared state is back.');
    else
      this.#log.traffic(
        'warn',
        () => `The shared state does not answer (${messageOf(error)}). Servers go on without it.`,
      );
  }
}
