import { Secrets } from './secrets.ts';
import { clip, oneLine } from './text.ts';

export const LOG_LEVELS = ['off', 'error', 'warn', 'info', 'debug', 'trace'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];
export type MessageLevel = Exclude<LogLevel, 'off'>;
/** `isTraffic` marks a line that a peer caused. */
export type LogSink = (level: MessageLevel, line: string, isTraffic: boolean) => void;

const MAX_LINE = 2_000;
const MAX_TRACE_LINE = 32_000;
const TRAFFIC_LINES_A_SECOND = 50;

/** Status for the operator. Every message becomes one redacted line of plain text. */
export class Log {
  readonly secrets: Secrets = new Secrets();
  level: LogLevel;
  #sink: LogSink;
  #trafficLines = 0;
  #trafficTimer: NodeJS.Timeout | undefined;

  constructor(level: LogLevel, sink: LogSink) {
    this.level = level;
    this.#sink = sink;
  }

  shows(level: MessageLevel): boolean {
    return LOG_LEVELS.indexOf(level) <= LOG_LEVELS.indexOf(this.level);
  }

  error(message: string): void {
    this.write('error', message);
  }

  warn(message: string): void {
    this.write('warn', message);
  }

  info(message: string): void {
    this.write('info', message);
  }

  debug(message: string): void {
    this.write('debug', message);
  }

  write(level: MessageLevel, message: string, isTraffic = false): void {
    if (!this.shows(level)) return;
    this.#sink(
      level,
      oneLine(clip(this.secrets.redact(message), level === 'trace' ? MAX_TRACE_LINE : MAX_LINE)),
      isTraffic,
    );
  }

  /** A line that a peer can cause. Past 50 a second they are counted and not built. */
  traffic(level: MessageLevel, message: () => string): void {
    if (!this.shows(level)) return;
    this.#trafficTimer ??= setTimeout(() => this.flush(), 1000).unref();
    if (++this.#trafficLines <= TRAFFIC_LINES_A_SECOND) this.write(level, message(), true);
  }

  /** Reports the traffic lines that were held back. */
  flush(): void {
    const hidden = this.#trafficLines - TRAFFIC_LINES_A_SECOND;
    clearTimeout(this.#trafficTimer);
    this.#trafficTimer = undefined;
    this.#trafficLines = 0;
    if (hidden > 0) this.info(`… and ${hidden} more lines. --journal FILE keeps every exchange.`);
  }
}
