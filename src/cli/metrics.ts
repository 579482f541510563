// Prometheus's text format, and a health check.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { UsageError } from '../base/errors.ts';
import type { Desk } from '../desk/desk.ts';
import type { Exchange } from '../engine/journal.ts';
import { bindError } from '../engine/network-errors.ts';
import { dialAddress, formatAddress, isLoopback, parseTarget } from '../transport/address.ts';
import type { SharedState } from './shared-state.ts';

const BOUNDS_SECS = [0.0001, 0.001, 0.01, 0.1, 1, 10, 60];
const MAX_CONNECTIONS = 64;
const TIMEOUT_MS = 10_000;

/** A label's value is one of our own names or a number, never a peer's text, so it needs no escaping. */
type Sample = [labels: Record<string, string | number>, value: number, suffix?: string];

function family(name: string, type: string, help: string, samples: readonly Sample[]): string {
  const lines = samples.map(([labels, value, suffix = '']) => {
    const pairs = Object.entries(labels).map(([label, text]) => `${label}="${text}"`);
    return `${name}${suffix}${pairs.length > 0 ? `{${pairs}}` : ''} ${value}\n`;
  });
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${lines.join('')}`;
}

function entry<K, V>(map: Map<K, V>, key: K, create: () => V): V {
  return map.get(key) ?? (map.set(key, create()).get(key) as V);
}

export class Metrics {
  /** Whether the health check passes. */
  isReady = false;
  #desk: Desk;
  #state: SharedState | undefined;
  #counts = new Map<string, Sample>();
  #durations = new Map<string, { buckets: number[]; sum: number }>();

  constructor(desk: Desk, state: SharedState | undefined) {
    this.#desk = desk;
    this.#state = state;
    desk.engine.journal.listen((exchange) => this.#count(exchange));
  }

  /** `written` is a port, or a host and a port. */
  async serve(written: string): Promise<{ url: string; close(): void }> {
    const address = parseTarget(
      written.replace(/^:?(?=\d+$)/, '127.0.0.1:').replace(/:0$/, ''),
      /(?:^|:)0$/.test(written) ? 0 : undefined,
    );
    if (!address || address.path) throw new UsageError('--metrics takes a port, or HOST:PORT.');
    const server = createServer(
      { requestTimeout: TIMEOUT_MS, headersTimeout: TIMEOUT_MS },
      ({ url = '' }, response) => {
        const [status, text] = this.#page(String(url.split('?')[0]));
        response.writeHead(status, { 'Content-Type': 'text/plain; version=0.0.4; charset=utf-8' }).end(text);
      },
    ).setTimeout(TIMEOUT_MS);
    server.maxConnections = MAX_CONNECTIONS;
    await once(server.listen(address.port, address.host), 'listening').catch((error: unknown) => {
      throw bindError(error, address);
    });
    const { address: host, port } = server.address() as AddressInfo;
    const url = `http://${formatAddress(dialAddress({ host, port }))}/metrics`;
    this.#desk.log.info(`Metrics are at ${url}`);
    if (!isLoopback(host)) this.#desk.log.warn('The metrics can be reached from other machines.');
    return { url, close: () => server.close().closeAllConnections() };
  }

  #page(path: string): [status: number, text: string] {
    if (path === '/metrics') return [200, this.#text()];
    if (path !== '/healthz') return [404, 'See /metrics and /healthz\n'];
    const hasFailed = this.#desk.engine.failures.length > 0;
    return this.isReady && !hasFailed ? [200, 'ok\n'] : [503, hasFailed ? 'an instance has failed\n' : 'not ready\n'];
  }

  #count({ question: { owner, event }, outcome, durationMs }: Exchange): void {
    const { protocol, role } = owner;
    const { decision, by = 'none' } = outcome;
    const labels = (): Sample => [{ protocol, role, event, decision, answered_by: by }, 0];
    entry(this.#counts, `${protocol} ${role} ${event} ${decision} ${by}`, labels)[1]++;
    const durations = entry(this.#durations, by, () => ({ buckets: [...BOUNDS_SECS, Infinity].map(() => 0), sum: 0 }));
    const at = BOUNDS_SECS.findLastIndex((bound) => durationMs > bound * 1000) + 1;
    durations.buckets[at] = Number(durations.buckets[at]) + 1;
    durations.sum += durationMs / 1000;
  }

  #histogram(): Sample[] {
    return [...this.#durations].flatMap(([answered_by, { buckets, sum }]): Sample[] => {
      let count = 0;
      const rising = buckets.map((inBucket, at): Sample => {
        count += inBucket;
        return [{ answered_by, le: BOUNDS_SECS[at] ?? '+Inf' }, count, '_bucket'];
      });
      return [...rising, [{ answered_by }, sum, '_sum'], [{ answered_by }, count, '_count']];
    });
  }

  #text(): string {
    const { engine, model } = this.#desk;
    const { calls = 0, running = 0, queued = 0, tokens = { prompt: 0, output: 0 } } = model?.status ?? {};
    const servers = engine.servers.map(({ id, protocol, peers, traffic, malformed }) => ({
      labels: { server_id: id, protocol },
      peers,
      traffic,
      malformed,
    }));
    const { user, system } = process.cpuUsage();
    const one = (value: number): Sample[] => [[{}, value]];
    return [
      family('netget_exchanges_total', 'counter', 'Events that have ended.', [...this.#counts.values()]),
      family('netget_exchange_duration_seconds', 'histogram', 'From an event to its answer.', this.#histogram()),
      family(
        'netget_connections',
        'gauge',
        'Peers of each server.',
        servers.map(({ labels, peers }) => [labels, peers.size]),
      ),
      family(
        'netget_received_bytes_total',
        'counter',
        'From peers.',
        servers.map(({ labels, traffic }) => [labels, traffic.bytesRead]),
      ),
      family(
        'netget_sent_bytes_total',
        'counter',
        'To peers.',
        servers.map(({ labels, traffic }) => [labels, traffic.bytesWritten]),
      ),
      family(
        'netget_malformed_total',
        'counter',
        'Packets and messages that broke their protocol.',
        servers.map(({ labels, malformed }) => [labels, malformed]),
      ),
      family('netget_clients', 'gauge', 'Connected clients.', one(engine.clients.length)),
      family('netget_model_calls_total', 'counter', 'Replies from the model.', one(calls)),
      family(
        'netget_model_tokens_total',
        'counter',
        'Tokens spent.',
        Object.entries(tokens).map(([kind, count]) => [{ kind }, count]),
      ),
      family('netget_model_queue', 'gauge', 'Calls that run or wait.', one(running + queued)),
      this.#state
        ? family('netget_state_up', 'gauge', 'Whether the shared state answers.', one(Number(this.#state.isUp)))
        : '',
      family('process_resident_memory_bytes', 'gauge', 'Of the main process.', one(process.memoryUsage.rss())),
      family('process_cpu_seconds_total', 'counter', 'Of the main process.', one((user + system) / 1e6)),
    ].join('');
  }
}
