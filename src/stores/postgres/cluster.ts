// Opens PGlite on the store's folder, as a role that can reach nothing but its own database.

import { createHash } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { type Extensions, PGlite } from '@electric-sql/pglite';
import type { ProcessSetup } from './messages.ts';

/** The parts of PGlite's Emscripten module that we use. They are no public API, so its version is pinned. */
export interface Internals {
  NODEFS: {
    stream_ops: {
      write(file: { path: string; nfd: number }, bytes: Uint8Array, at: number, length: number, to: number): number;
    };
  };
  FS: { ErrnoError: new (errno: number) => Error };
  getValue(address: number, type: 'i32'): number;
  setValue(address: number, value: number, type: 'i32'): void;
  stringToNewUTF8(text: string): number;
  _find_option(name: number, create: number, quiet: number, level: number): number;
  _PostgresMainLoopOnce(): void;
}

/** That of the database postgres, which names its folder. */
export const DATABASE_OID = '5';
export const FIRST_USER_OID = 16_384;
/** Those that PostgreSQL trusts a database's owner with, and that applications commonly ask for. */
const EXTENSIONS = 'btree_gin btree_gist citext fuzzystrmatch hstore ltree pg_trgm pgcrypto unaccent uuid_ossp';
const SETTINGS = [
  'search_path="$user", public',
  'allow_system_table_mods=off',
  'shared_buffers=32MB',
  'temp_file_limit=1GB',
  'max_wal_size=64MB',
  'min_wal_size=32MB',
  'wal_level=minimal',
  'max_wal_senders=0',
  // Every byte of growth passes through write(), where the quota sees it.
  'file_extend_method=write_zeros',
  'log_min_messages=panic',
];
/** Peers get the name that tools expect, and the superuser another. */
const ROLES = `
  UPDATE pg_authid SET rolname = 'bootstrap_owner' WHERE oid = 10;
  CREATE ROLE postgres LOGIN CREATEROLE IN ROLE pg_checkpoint;
  ALTER DATABASE postgres OWNER TO postgres;
  GRANT SET ON PARAMETER session_replication_role TO postgres`;
const INITDB = ['--wal-segsize=1'];
// From guc.h and guc_tables.h: two values of GucContext, and where a setting's record holds its own.
const PGC_INTERNAL = 0;
const PGC_USERSET = 6;
const CONTEXT_OFFSET = 4;

async function emptyCluster(cacheFolder: string): Promise<Blob> {
  const build = readFileSync(createRequire(import.meta.url).resolve('@electric-sql/pglite'));
  const key = createHash('sha256').update(build).update(`${ROLES}${INITDB}`).digest('hex').slice(0, 16);
  const path = join(cacheFolder, `empty-${key}.tar.gz`);
  if (existsSync(path)) return new Blob([readFileSync(path)], { type: 'application/x-gzip' });
  const database = await PGlite.create({ initDbStartParams: INITDB });
  await database.exec(ROLES);
  await database.exec('CHECKPOINT');
  const archive = await database.dumpDataDir('gzip');
  await database.close();
  try {
    mkdirSync(cacheFolder, { recursive: true, mode: 0o700 });
    writeFileSync(`${path}.${process.pid}`, Buffer.from(await archive.arrayBuffer()));
    renameSync(`${path}.${process.pid}`, path);
  } catch {
    // A folder that cannot be written only makes the next start slower.
  }
  return archive;
}

async function extensions(): Promise<Extensions> {
  const load = async (name: string): Promise<[string, Extensions[string]]> => [
    name,
    (await import(`@electric-sql/pglite/contrib/${name}`))[name],
  ];
  return Object.fromEntries(await Promise.all(EXTENSIONS.split(' ').map(load)));
}

/**
 * A superuser can write files and load code. PGlite logs in as one, and PostgreSQL lets a session return to the role that
 * it logged in as, even from inside a function. So the setting that does it is made read-only.
 */
async function giveUpSuperuser(database: PGlite): Promise<void> {
  await database.exec('SET SESSION AUTHORIZATION postgres');
  const internals = database.Module as unknown as Internals;
  const context = internals._find_option(internals.stringToNewUTF8('session_authorization'), 0, 1, 0) + CONTEXT_OFFSET;
  if (internals.getValue(context, 'i32') === PGC_USERSET) internals.setValue(context, PGC_INTERNAL, 'i32');
  const returned = await database.exec('SET SESSION AUTHORIZATION bootstrap_owner').catch(() => undefined);
  if (returned) throw new Error('this build of PGlite cannot give up the superuser');
}

/** A kill leaves the files of tables that were never committed, and PostgreSQL does not remove them by itself. */
async function removeOrphans(database: PGlite, base: string): Promise<void> {
  const { rows } = await database.query<{ file: number }>(
    `SELECT pg_relation_filenode(oid) AS file FROM pg_class WHERE relpersistence <> 't'`,
  );
  const known = new Set(rows.map(({ file }) => file));
  for (const name of readdirSync(join(base, DATABASE_OID))) {
    const [, temporary, file] = /^(t\d+_)?(\d+)/.exec(name) ?? [];
    if (temporary || (Number(file) >= FIRST_USER_OID && !known.has(Number(file))))
      truncateSync(join(base, DATABASE_OID, name));
  }
}

export async function openCluster({ folder, cacheFolder }: ProcessSetup): Promise<PGlite> {
  const dataDir = join(folder, 'data');
  const made = join(folder, 'made');
  const fresh = !existsSync(made);
  rmSync(fresh ? dataDir : join(dataDir, 'base', 'pgsql_tmp'), { recursive: true, force: true });
  const database = await PGlite.create({
    dataDir,
    loadDataDir: fresh ? await emptyCluster(cacheFolder) : undefined,
    extensions: await extensions(),
    startParams: [...PGlite.defaultStartParams, ...SETTINGS.flatMap((setting) => ['-c', setting])],
  });
  if (!fresh) await removeOrphans(database, join(dataDir, 'base'));
  await giveUpSuperuser(database);
  writeFileSync(made, '');
  return database;
}
