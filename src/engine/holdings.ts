import { join } from 'node:path';
import type { QueryResult } from '../answer/resources.ts';
import { RunError } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { clip } from '../base/text.ts';
import { OutputLogs } from '../stores/output-logs.ts';
import type { DatabaseInfo, Databases } from '../stores/sql/databases.ts';
import type { Capture } from '../transport/capture.ts';
import { Stores } from './stores.ts';

/** The stores, databases and log files of a run. An owner is `global`, `server-N` or `client-N`. */
export class Holdings {
  readonly stores: Stores = new Stores();
  #root: string;
  #log: Log;
  #logs: OutputLogs;
  #databases: Databases | undefined;

  #captureFolder: string | undefined;
  #captures = new Map<string, Capture>();

  constructor(root: string, log: Log, captureFolder?: string) {
    this.#captureFolder = captureFolder;
    this.#root = root;
    this.#log = log;
    this.#logs = new OutputLogs(root, (message) => log.traffic('warn', () => message));
  }

  /** An instance's pcap file, which goes on through its restarts. Undefined unless traffic is captured. */
  async capture({ ownerName, protocol }: { ownerName: string; protocol: string }): Promise<Capture | undefined> {
    if (this.#captureFolder === undefined) return undefined;
    const { Capture } = await import('../transport/capture.ts');
    const path = join(this.#captureFolder, `${ownerName}-${protocol}.pcap`);
    const capture = this.#captures.get(ownerName) ?? new Capture(path, (message) => this.#log.warn(message));
    this.#captures.set(ownerName, capture);
    return capture;
  }

  appendToLog(owner: string, { output_name, content }: { output_name: string; content: string }): void {
    this.#logs.append(owner, output_name, this.#log.secrets.redact(content));
  }

  async createDatabase(options: Parameters<Databases['create']>[0]): Promise<DatabaseInfo> {
    const { Databases } = await import('../stores/sql/databases.ts');
    this.#databases ??= new Databases(this.#root);
    return this.#databases.create(options);
  }

  /** Those that `asker` may reach, which are its own and the global ones. Without an asker, all of them. */
  databases(asker?: string): DatabaseInfo[] {
    return (this.#databases?.list() ?? []).filter(
      ({ owner }) => asker === undefined || owner === asker || owner === 'global',
    );
  }

  async query(
    database: string | number,
    sql: string,
    params: unknown,
    signal: AbortSignal,
    asker?: string,
  ): Promise<QueryResult> {
    const { id } = this.#find(database, asker);
    return (this.#databases as Databases).query(id, sql, params, signal);
  }

  async deleteDatabase(database: string | number): Promise<void> {
    const { id } = this.#find(database);
    await this.#databases?.delete(id);
  }

  async release(owner: string): Promise<void> {
    const capture = this.#captures.get(owner);
    this.#captures.delete(owner);
    await Promise.all([
      capture?.close(),
      this.#logs.release(owner),
      this.#databases?.release(owner),
      this.stores.release(owner),
    ]);
  }

  async close(): Promise<void> {
    await Promise.all([this.#logs.close(), this.#databases?.close()]);
  }

  #find(database: string | number, asker?: string): DatabaseInfo {
    const reachable = this.databases(asker);
    const text = String(database);
    const found =
      reachable.find(({ id }) => text.replace(/^db-/, '') === String(id)) ??
      reachable.find(({ name }) => name === text);
    if (found) return found;
    const known = reachable.map(({ id, name }) => `${id} (${name})`).join(', ');
    throw new RunError(`There is no database ${clip(text, 64)}. ${known ? `Known: ${known}.` : 'None is open.'}`);
  }
}
