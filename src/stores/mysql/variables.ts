// The system variables that drivers and tools read. A boolean shows as ON or OFF, and selects as 1 or 0.
import { MAX_PACKET_BYTES, SERVER_VERSION } from './contract.ts';
import { fail, unsupported } from './errors.ts';
import type { Dialect } from './syntax/tokens.ts';
import { toText } from './values/convert.ts';
import { zoneOffset } from './values/temporal.ts';
import { INT, TEXT, type Typed } from './values/types.ts';

export type Setting = string | number | boolean | null;
/** Those that differ from the defaults. */
export type Settings = Record<string, Setting>;

export const COLLATION = 'utf8mb4_0900_ai_ci';
const ISOLATION = /^(READ-(UN)?COMMITTED|REPEATABLE-READ|SERIALIZABLE)$/i;
const MAX_SETTING_LENGTH = 1024;

const FIXED: Settings = {
  character_set_system: 'utf8mb3',
  have_query_cache: 'NO',
  have_ssl: 'YES',
  hostname: 'localhost',
  innodb_version: SERVER_VERSION,
  license: 'MIT',
  log_bin: false,
  lower_case_file_system: true,
  lower_case_table_names: 2,
  max_allowed_packet: MAX_PACKET_BYTES,
  performance_schema: false,
  port: 3306,
  protocol_version: 10,
  secure_file_priv: null,
  socket: '',
  system_time_zone: 'UTC',
  version: SERVER_VERSION,
  version_comment: 'MySQL Community Server - GPL',
  version_compile_machine: process.arch,
  version_compile_os: process.platform,
};
const each = (names: string, value: Setting): Settings =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, value]));
const DEFAULTS = new Map(
  Object.entries({
    ...FIXED,
    ...each('character_set_client character_set_connection character_set_results', 'utf8mb4'),
    ...each('character_set_database character_set_server', 'utf8mb4'),
    ...each('collation_connection collation_database collation_server default_collation_for_utf8mb4', COLLATION),
    ...each('default_storage_engine default_tmp_storage_engine', 'InnoDB'),
    ...each('init_connect gtid_executed gtid_purged optimizer_switch session_track_system_variables', ''),
    ...each(
      `autocommit explicit_defaults_for_timestamp foreign_key_checks innodb_file_per_table innodb_strict_mode
      session_track_schema sql_big_selects sql_log_bin sql_notes sql_quote_show_create unique_checks`,
      true,
    ),
    ...each(
      `general_log innodb_read_only local_infile profiling read_only session_track_state_change slow_query_log
      sql_auto_is_null sql_generate_invisible_primary_key sql_require_primary_key sql_safe_updates sql_warnings
      super_read_only transaction_read_only`,
      false,
    ),
    ...each('gtid_mode query_cache_type session_track_gtids session_track_transaction_info', 'OFF'),
    ...each('auto_increment_increment auto_increment_offset server_id', 1),
    ...each('information_schema_stats_expiry max_execution_time max_statement_time query_cache_size', 0),
    ...each('interactive_timeout wait_timeout', 28_800),
    ...each('max_join_size sql_select_limit', Number.MAX_SAFE_INTEGER),
    binlog_format: 'ROW',
    character_set_filesystem: 'binary',
    connect_timeout: 10,
    div_precision_increment: 4,
    group_concat_max_len: 1_048_576,
    innodb_lock_wait_timeout: 50,
    lc_messages: 'en_US',
    lc_time_names: 'en_US',
    lock_wait_timeout: 31_536_000,
    long_query_time: 10,
    max_connections: 151,
    max_prepared_stmt_count: 16_382,
    net_buffer_length: 16_384,
    net_read_timeout: 30,
    net_write_timeout: 60,
    sort_buffer_size: 262_144,
    sql_mode: 'STRICT_TRANS_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION',
    time_zone: 'SYSTEM',
    transaction_isolation: 'READ-COMMITTED',
  }),
);
const ALIASES = new Map([
  ['storage_engine', 'default_storage_engine'],
  ['tx_isolation', 'transaction_isolation'],
  ['tx_read_only', 'transaction_read_only'],
]);

export const VARIABLE_NAMES: string[] = [...DEFAULTS.keys(), ...ALIASES.keys()].sort();

export function settingOf(settings: Settings, written: string): Setting {
  const name = ALIASES.get(written) ?? written;
  const usual = DEFAULTS.get(name);
  if (usual === undefined) fail(1193, `Unknown system variable '${written}'`);
  return name in settings ? (settings[name] as Setting) : usual;
}

export function settingValue(setting: Setting): Typed {
  return typeof setting === 'string' || setting === null
    ? { value: setting, type: TEXT }
    : { value: BigInt(setting), type: INT };
}

export function hasMode(settings: Settings, pattern: RegExp): boolean {
  return pattern.test(String(settingOf(settings, 'sql_mode')));
}

export function dialectOf(settings: Settings): Dialect {
  return {
    backslashEscapes: !hasMode(settings, /NO_BACKSLASH_ESCAPES/),
    ansiQuotes: hasMode(settings, /\bANSI(_QUOTES)?\b/),
    pipesConcat: hasMode(settings, /\b(ANSI|PIPES_AS_CONCAT)\b/),
  };
}

/** The change that assigning makes. With no value, the variable goes back to its default. */
export function assignment(written: string, given: Typed | undefined): Settings {
  const name = ALIASES.get(written) ?? written;
  const usual = settingOf({}, written);
  if (name in FIXED) fail(1238, `Variable '${name}' is a read only variable`);
  if (!given) return { [name]: usual };
  if (given.value === null && name === 'character_set_results') return { [name]: null };
  const text = given.value === null ? 'NULL' : toText(given.value, given.type);
  const refuse = (): never => fail(1231, `Variable '${name}' can't be set to the value of '${text.slice(0, 200)}'`);
  if (given.value === null || text.length > MAX_SETTING_LENGTH) refuse();
  if (name.startsWith('auto_increment_') && text !== '1') unsupported(`${name} other than 1`);
  if (name === 'transaction_isolation') return { [name]: ISOLATION.test(text) ? text.toUpperCase() : refuse() };
  if (typeof usual === 'boolean')
    return { [name]: /^(1|on|true)$/i.test(text) || (/^(0|off|false)$/i.test(text) ? false : refuse()) };
  if (typeof usual === 'number') {
    if (!/^\d+(\.\d+)?$/.test(text)) fail(1232, `Incorrect argument type to variable '${name}'`);
    return { [name]: Math.min(Math.trunc(Number(text)), Number.MAX_SAFE_INTEGER) };
  }
  if (name === 'time_zone' && zoneOffset(text, 0n) === null) fail(1298, `Unknown or incorrect time zone: '${text}'`);
  return { [name]: name === 'sql_mode' ? [...new Set(text.toUpperCase().split(',').filter(Boolean))].join(',') : text };
}
