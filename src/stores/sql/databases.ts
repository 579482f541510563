import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { FieldError, messageOf, RunError } from '../../base/errors.ts';
import { fileProblem } from '../../base/files.ts';
import { Turns } from '../../base/maybe-async.ts';
import { Database } from './database.ts';
import { databaseExists, publishDatabase, removeDatabase } from './database-file.ts';
import type { SqlLimits, SqlResult } from './messages.ts';

const DATABASE_NAME = /^[\w-]{1,64}$/;
const OWNER = /^(global|(server|client)-\d+)$/;
const MAX_DATABASES = 32;
const LIMITS: SqlLimits = {
  queryMs: 5_000,
  rows: 10_000,
  resultBytes: 8_000_000,
  databaseBytes: 256_000_000,
  memoryBytes: 768_000_000,
};

export interface DatabaseInfo {
  id: number;
  name: string;
  owner: string;
  is_memory: boolean;
}

interface DatabaseOptions {
  name: string;
  isMemory: boolean;
  owner: string;
  /** Runs only when the database is new. */
  schema?: string;
}

interface Storage {
  database: Database;
  /** The file, or for a memory database the temporary folder that holds it. */
  place: string;
  existed: boolean;
}

interface Entry extends Storage {
  info: DatabaseInfo;
}

function removeFolder(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true });
}

/** The SQLite databases of one run. */
export class Databases {
  #folder: string;
  #limits: SqlLimits;
  #entries = new Map<number, Entry>();
  #nextId = 1;
  #isClosed = false;
  /** Creations and removals take turns, so that two never meet at one file. */
  #changes = new Turns();

  constructor(folder: string, limits: Partial<SqlLimits> = {}) {
    this.#folder = resolve(folder);
    this.#limits = { ...LIMITS, ...limits };
  }

  /** Asking again for a database that is open gives that one. */
  async create(options: DatabaseOptions): Promise<DatabaseInfo> {
    if (!DATABASE_NAME.test(options.name)) throw new FieldError(['name'], 'must be 1 to 64 letters, digits, _ or -');
    if (!OWNER.test(options.owner)) throw new FieldError(['owner'], 'must be global, server-N or client-N');
    return this.#changes.take(() =>
      this.#create(options).catch((error: unknown) => {
        throw new RunError(`Cannot create the database ${options.name}: ${fileProblem(error)}.`, { cause: error });
      }),
    );
  }

  list(): DatabaseInfo[] {
    return [...this.#entries.values()].map(({ info }) => ({ ...info }));
  }

  async query(id: number, sql: string, params: unknown, signal: AbortSignal): Promise<SqlResult> {
    return this.#entry(id).database.query(sql, params, signal);
  }

  /** Removes the database and its file, even one from an earlier run. */
  async delete(id: number): Promise<void> {
    await this.#changes.take(async () => this.#drop(this.#entry(id), true));
  }

  release(owner: string): Promise<void> {
    return this.#releaseWhere((info) => info.owner === owner);
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.#releaseWhere(() => true);
  }

  #entry(id: number): Entry {
    const entry = this.#entries.get(id);
    if (!entry) throw new RunError(`There is no database ${id}.`);
    return entry;
  }

  async #create({ name, isMemory, owner, schema = '' }: DatabaseOptions): Promise<DatabaseInfo> {
    if (this.#isClosed) throw new RunError('netget is stopping');
    // Some file systems ignore case. Only memory databases of different instances can share a name.
    const clash = this.list().find(
      (other) =>
        other.name.toLowerCase() === name.toLowerCase() &&
        (other.owner === owner || [other.owner, owner].includes('global') || !(isMemory || other.is_memory)),
    );
    if (clash?.name === name && clash.owner === owner && clash.is_memory === isMemory) return clash;
    if (clash) throw new RunError(`database ${clash.id} (${clash.owner}) has that name. Choose another`);
    if (this.#entries.size >= MAX_DATABASES) throw new RunError(`${MAX_DATABASES} are open already. Delete one`);
    const storage = await (isMemory ? this.#inMemory(schema) : this.#inFile(name, schema));
    const info = { id: this.#nextId++, name, owner, is_memory: isMemory };
    this.#entries.set(info.id, { ...storage, info });
    return { ...info };
  }

  /** A temporary file stands in for memory, so that the data outlives a stopped query. */
  async #inMemory(schema: string): Promise<Storage> {
    const scratch = await mkdtemp(join(tmpdir(), 'netget-db-'));
    const database = new Database(
      { path: join(scratch, 'memory.db'), durable: false },
      { limits: this.#limits, scratch },
    );
    await this.#prepare(database, schema).catch(async (error: unknown) => {
      await removeFolder(scratch);
      throw error;
    });
    return { database, place: scratch, existed: false };
  }

  /** A new file is built as a draft, since one with half a schema would be opened as it is by the next run. */
  async #inFile(name: string, schema: string): Promise<Storage> {
    const file = { path: join(this.#folder, `netget_db_${name}.db`), durable: true };
    if (await databaseExists(file.path)) {
      const database = new Database(file, { limits: this.#limits });
      await this.#prepare(database, '');
      return { database, place: file.path, existed: true };
    }
    await mkdir(this.#folder, { recursive: true });
    const scratch = await mkdtemp(join(this.#folder, '.netget-draft-'));
    const draft = { path: join(scratch, 'draft.db'), durable: true };
    const database = new Database(draft, { limits: this.#limits, scratch });
    try {
      await this.#prepare(database, schema);
      await database.moveTo(file, () => publishDatabase(draft.path, file.path));
    } catch (error) {
      await database.close();
      throw error;
    } finally {
      await removeFolder(scratch);
    }
    return { database, place: file.path, existed: false };
  }

  async #prepare(database: Database, schema: string): Promise<void> {
    try {
      await database.query(schema, undefined);
    } catch (error) {
      await database.close();
      throw new RunError(schema ? `its schema failed: ${messageOf(error)}` : messageOf(error));
    }
  }

  async #releaseWhere(chosen: (info: DatabaseInfo) => boolean): Promise<void> {
    await this.#changes.take(async () => {
      const entries = [...this.#entries.values()].filter(({ info }) => chosen(info));
      const outcomes = await Promise.allSettled(
        entries.map((entry) => this.#drop(entry, !entry.existed && entry.info.owner !== 'global')),
      );
      for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
    });
  }

  async #drop({ info, database, place }: Entry, withFile: boolean): Promise<void> {
    this.#entries.delete(info.id);
    await database.close();
    try {
      if (info.is_memory) await removeFolder(place);
      else if (withFile) await removeDatabase(place);
    } catch (error) {
      throw new RunError(`Cannot delete ${place}: ${fileProblem(error)}.`);
    }
  }
}
