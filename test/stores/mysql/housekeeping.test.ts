import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scratch } from '../../support/scratch.ts';
import { openStore } from './rig.ts';

const UNASKED = [
  'SET NAMES utf8mb4 COLLATE utf8mb4_unicode_ci',
  "SET autocommit=1, sql_mode=concat(@@sql_mode,',STRICT_TRANS_TABLES'), character_set_results = NULL",
  "SET @@SESSION.sql_mode = CONCAT(CONCAT(@@sql_mode, ',STRICT_ALL_TABLES'), ',NO_AUTO_VALUE_ON_ZERO'), @@SESSION.wait_timeout = 2147483",
  "set session_track_system_variables = CONCAT(@@global.session_track_system_variables,',tx_isolation'),NAMES utf8mb4",
  'SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED',
  "/*!40103 SET TIME_ZONE='+00:00' */",
  `/* mysql-connector-j */SELECT @@session.auto_increment_increment AS auto_increment_increment, @@character_set_client,
    @@character_set_connection, @@character_set_results, @@character_set_server, @@collation_server, @@collation_connection,
    @@init_connect, @@interactive_timeout, @@license, @@lower_case_table_names, @@max_allowed_packet, @@net_write_timeout,
    @@performance_schema, @@sql_mode, @@system_time_zone, @@time_zone, @@transaction_isolation, @@wait_timeout`,
  'select @@version_comment limit 1',
  'select DATABASE(), USER() limit 1',
  'SELECT TIMEDIFF(NOW(), UTC_TIMESTAMP())',
  "SELECT VERSION(), @@sql_auto_is_null, CONVERT_TZ('2001-01-01 01:00:00', 'UTC', 'UTC') IS NOT NULL",
  "SHOW VARIABLES WHERE Variable_name in ('max_allowed_packet', 'system_time_zone') OR Variable_name LIKE 'tx%'",
  'SHOW COLLATION',
  'SHOW WARNINGS',
  'USE anything',
  'START TRANSACTION',
  'COMMIT',
  'ROLLBACK',
  'SELECT 1',
];

test('what drivers send unasked is answered with the store off, and starts no process', async () => {
  const folder = scratch();
  vi.stubEnv('TMPDIR', folder);
  onTestFinished(() => vi.unstubAllEnvs());
  const { session, rows } = await (await openStore()).connect({ storeIsOn: () => false, database: 'shop' });
  for (const sql of UNASKED) {
    expect(session.isHousekeeping(sql), sql).toBe(true);
    await rows(sql);
  }
  expect(await rows('select database(), @@time_zone, @@global.time_zone')).toEqual([['anything', '+00:00', 'SYSTEM']]);
  expect(await rows("show variables like 'autocommit'")).toEqual([['autocommit', 'ON']]);
  expect(readdirSync(folder)).toEqual([]);
});

test("what reads data, or is the peer's own question, is not housekeeping", async () => {
  const { session } = await (await openStore()).connect();
  const asked = [
    'select 1',
    'select 1 + 1',
    'select @@version from t',
    'set @a = (select 1 from t)',
    'show tables',
    'select version(), sleep(1)',
    'set',
    "'",
  ];
  expect(asked.filter((sql) => session.isHousekeeping(sql))).toEqual([]);
});

test('a variable refuses what it cannot be', async () => {
  const { code } = await (await openStore()).connect();
  const refused = [
    'set nope = 1',
    "set version = 'x'",
    'set autocommit = 7',
    "set time_zone = 'Mars'",
    'set auto_increment_increment = 2',
  ];
  const codes = [];
  for (const sql of refused) codes.push(await code(sql));
  expect(codes).toEqual([1193, 1238, 1231, 1298, 1235]);
});

test('DO evaluates its expressions and gives no rows', async () => {
  const { session, rows, code } = await (await openStore()).connect();
  expect(await session.query("DO GET_LOCK('job', 0), LAST_INSERT_ID(7)")).toMatchObject({ kind: 'done' });
  expect(await rows("select is_free_lock('job'), last_insert_id()")).toEqual([['0', '7']]);
  expect(await session.describe('DO ? + 1')).toEqual([]);
  expect(await code('DO nothing')).toBe(1054);
});
