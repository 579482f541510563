// The settings that the server reports at login, and that it answers for by itself while the store is off.
import { SERVER_VERSION } from '../../../stores/postgres/messages.ts';
import { parameterStatus } from './wire.ts';

const REPORTED: Record<string, string> = {
  application_name: '',
  client_encoding: 'UTF8',
  DateStyle: 'ISO, MDY',
  default_transaction_read_only: 'off',
  in_hot_standby: 'off',
  integer_datetimes: 'on',
  IntervalStyle: 'postgres',
  is_superuser: 'off',
  search_path: '"$user", public',
  server_encoding: 'UTF8',
  server_version: SERVER_VERSION,
  standard_conforming_strings: 'on',
  TimeZone: 'UTC',
};
const OTHERS: Record<string, string> = {
  bytea_output: 'hex',
  client_min_messages: 'notice',
  default_transaction_isolation: 'read committed',
  extra_float_digits: '1',
  lock_timeout: '0',
  max_connections: '100',
  max_identifier_length: '63',
  server_version_num: String(Number.parseInt(SERVER_VERSION, 10) * 10_000 + Number(SERVER_VERSION.split('.')[1])),
  statement_timeout: '0',
  transaction_isolation: 'read committed',
  transaction_read_only: 'off',
};
const DEFAULTS = new Map(
  Object.entries({ ...REPORTED, ...OTHERS }).map(([name, value]) => [name.toLowerCase(), value]),
);
/** A peer cannot change these. Text is always UTF-8. */
export const FIXED = /^(?:server_(?:encoding|version(?:_num)?)|client_encoding|is_superuser|integer_datetimes)$/;

/** The settings in a startup message, by their names in lower case, with those in its `options`. */
export function loginSettings(given: ReadonlyMap<string, string>): Map<string, string> {
  const options = [...(given.get('options') ?? '').matchAll(/(?:-c\s*|--)([\w.-]+)=((?:\\.|[^\s\\])*)/g)].map(
    ([, name = '', value = '']) => [name.replaceAll('-', '_'), value.replace(/\\(.)/g, '$1')] as const,
  );
  const all = [...options, ...given].map(([name, value]) => [name.toLowerCase(), value] as const);
  return new Map(all.filter(([name]) => name !== 'options' && !FIXED.test(name)));
}

export function settingOf(settings: ReadonlyMap<string, string>, name: string): string | undefined {
  const value = settings.get(name) ?? DEFAULTS.get(name);
  // Drivers ask for ISO, and expect to be told the order of fields too.
  return name === 'datestyle' && value?.toLowerCase() === 'iso' ? DEFAULTS.get(name) : value;
}

/** ParameterStatus for each reported setting, or for just this one. */
export function reports(settings: ReadonlyMap<string, string>, only?: string): Buffer[] {
  return Object.keys(REPORTED)
    .filter((name) => only === undefined || name.toLowerCase() === only)
    .map((name) => parameterStatus(name, String(settingOf(settings, name.toLowerCase()))));
}
