import { posix } from 'node:path';
import { expect, test } from 'vitest';
import { read } from './pages.ts';

/**
 * For each section of docs/limits.md, how a row starts and where its numbers are set: files of src, each followed by
 * names in it. A semicolon starts another file.
 */
const SOURCES = {
  Connections: {
    'Connections to': 'kit/server max_connections',
    'Unread input': 'transport/connection MAX_UNREAD_BYTES',
    Output: 'transport/connection MAX_UNSENT_BYTES',
    Datagrams: 'kit/sources MAX_PENDING_FROM_PEER MAX_PENDING',
    Making: 'transport/tcp CONNECT_TIMEOUT_MS',
  },
  'Documents and handlers': {
    'A document': 'engine/document MAX_DOCUMENT_BYTES MAX_DEPTH',
    'A `$regex`': 'answer/match MAX_PATTERN_LENGTH',
    Actions: 'answer/offer MAX_ACTIONS',
    'Each memory': 'answer/memory MAX_MEMORY_LENGTH; answer/event-prompt MEMORY_LENGTH',
    "An event's": 'answer/event-prompt EVENT_TEXT_LENGTH',
    "A client's": 'engine/client MAX_DEPTH MAX_REACTIONS',
    Tasks: 'engine/scheduler MAX_TASKS',
    Events: 'answer/intercepts MAX_PARKED',
    Handlers: 'engine/adjustment MAX_HANDLERS',
  },
  Scripts: {
    Time: 'answer/sandbox/sandbox DEFAULT_TIMEOUT_SECS; answer/native/native-script DEFAULT_TIMEOUT_SECS',
    Memory: 'answer/handler-schema memory_mb',
    Plain: 'answer/sandbox/sandbox MAX_THREADS; answer/native/native-script MAX_PLAIN_PROCESSES',
    Connections: 'answer/native/native-script MAX_CONNECTION_PROCESSES',
    Events: 'answer/lanes MAX_WAITING MAX_WAIT_MS; answer/native/native-script RESIDENT_DEPTH',
    Output: 'answer/native/runner-process MAX_OUTPUT_LENGTH MAX_NOTES',
    Calls: 'answer/script-services MAX_CALLS MAX_WAIT_MS',
    "A call's": 'answer/script-services MAX_CALL_LENGTH',
  },
  'Files, databases, logs and tools': {
    'A file': 'stores/files/granted-files MAX_FILE_BYTES',
    'A table': 'stores/files/table-size REQUEST_LIMITS',
    'One SQL call': 'stores/sql/databases queryMs; stores/sql/database MAX_REQUEST_BYTES',
    'One SQL result': 'stores/sql/databases rows resultBytes',
    'One database': 'stores/sql/databases databaseBytes memoryBytes; stores/sql/database MAX_WAITING',
    Open: 'stores/sql/databases MAX_DATABASES',
    'An entry': 'stores/output-logs MAX_ENTRY_LENGTH',
    Logs: 'stores/output-logs MAX_NAMES MAX_FILE_BYTES',
    "The model's": 'answer/ask-model MAX_TOOL_ROUNDS; answer/tools/fit MAX_RESULT_LENGTH',
    'A web': 'answer/tools/web-search MAX_RESULTS TIMEOUT_MS MAX_REPLY_BYTES',
  },
  'Journals, recordings and captures': {
    'The journal': 'engine/journal MAX_EXCHANGES MAX_BYTES',
    'Journal lines that wait for the': 'base/line-file MAX_UNWRITTEN_BYTES',
    'Journal lines that wait for shared': 'cli/shared-state MAX_HELD_LINES MAX_HELD_LENGTH',
    Exchanges: 'base/log TRAFFIC_LINES_A_SECOND',
    Cached: 'model/sharing MAX_KEPT MAX_KEPT_LENGTH',
    'A recording': 'answer/recording MAX_BYTES',
    'A frozen': 'desk/freeze MAX_ANSWERS MAX_LENGTH',
    'A capture': 'transport/capture MAX_FILE_BYTES',
  },
  MCP: {
    'A request': 'mcp/http MAX_BODY_BYTES REQUEST_TIMEOUT_MS',
    Connections: 'mcp/http MAX_CONNECTIONS',
    Calls: 'mcp/waiting MAX_WAITERS',
    "An event's": 'mcp/exchange-tools max_length',
  },
  'The library and the terminal UI': {
    "An instance's": 'library/exchanges MAX_KEPT MAX_KEPT_BYTES',
    'A handler': 'answer/function-handler TIMEOUT_SECS',
    "The terminal's": 'tui/keys MAX_INPUT_LENGTH',
    Its: 'tui/history MAX_ENTRIES MAX_ENTRY_LENGTH',
  },
  HTTP: {
    "A request's": 'transport/http1-connection MAX_HEADER_BYTES',
    Streams: 'transport/http-streams MAX_STREAMS',
    'A reply': 'transport/feed MAX_BACKLOG_BYTES',
    "A proxy's": 'transport/certificates-by-name MAX_ISSUED',
    'An OpenAPI':
      'protocols/rpc-api/openapi/documents MAX_FILES; base/source MAX_SOURCE_BYTES; base/source-documents MAX_DEPTH',
    'A request to': 'protocols/rpc-api/openapi/request MAX_FORM_FIELDS; kit/json-field MAX_JSON_DEPTH',
  },
  'Database stores': {
    'A store': 'kit/server max_store_mb',
    'One data file':
      'stores/data/data-file MAX_FILE_BYTES; stores/files/table-size STORE_LIMITS; stores/data/read MAX_COLUMNS MAX_DEPTH',
    'One data folder': 'stores/data/read MAX_FILES',
    'One SQL': 'kit/sql query_timeout_secs',
    Waiting: 'kit/sql lock_timeout_secs',
  },
  MySQL: {
    "The process's": 'stores/mysql/messages MAX_MEMORY_BYTES',
    'A result': 'stores/mysql/engine/select MAX_RESULT_BYTES CELL_OVERHEAD',
    'A value': 'stores/mysql/values/types MAX_VALUE_BYTES',
    Nesting: 'stores/mysql/syntax/cursor MAX_DEPTH; stores/mysql/translate/expression MAX_DEPTH',
    Columns: 'stores/mysql/translate/query MAX_COLUMNS',
    Tables: 'stores/mysql/engine/tables MAX_TABLES; stores/mysql/engine/definitions MAX_DATABASES',
    "A session's": 'stores/mysql/session/session MAX_VARIABLE_BYTES; stores/mysql/session/transactions MAX_SAVEPOINTS',
  },
  'The file store': {
    Space: 'kit/server max_store_mb; stores/tree/store NAME_BYTES',
    Memory: 'stores/tree/spool MAX_SMALL_BYTES MAX_MEMORY_BYTES',
    'A path': 'stores/tree/paths MAX_DEPTH MAX_NAME_BYTES MAX_PATH_BYTES',
    Open: 'kit/files/files MAX_OPEN',
    'A `data`': 'stores/data/file-tree MAX_FILES',
    "A client's": 'kit/files/client MAX_CONTENT_BYTES',
  },
  'The shell': {
    'A typed': 'kit/shell/line-editor MAX_LINE_LENGTH; stores/shell/limits MAX_SOURCE_LENGTH',
    Steps: 'stores/shell/limits MAX_STEPS',
    Commands: 'kit/shell/session MAX_UNKNOWN',
    Nesting: 'stores/shell/limits MAX_DEPTH MAX_STAGES',
    One: 'stores/shell/limits MAX_TEXT_LENGTH MAX_WORDS; stores/shell/state MAX_VARIABLES',
    Kept: 'stores/shell/limits MAX_HELD_BYTES',
    Made: 'stores/shell/limits MAX_MADE_BYTES',
    Read: 'stores/shell/limits MAX_MOVED_BYTES',
    "A pattern's": 'stores/shell/patterns MAX_WORK',
    '`sleep`': 'stores/shell/commands/control MAX_SLEEP_SECS',
  },
  Mail: {
    'The store': 'kit/server max_store_mb',
    'A message': 'kit/mail-server maxMessageParam',
    'A command':
      'protocols/mail-groupware/smtp/session MAX_LINE_BYTES; protocols/mail-groupware/imap/session MAX_COMMAND_BYTES; protocols/mail-groupware/pop3/server MAX_LINE_BYTES',
    Failed: 'kit/mail-server MAX_FAILED_LOGINS MAX_NONSENSE',
    Recipients: 'protocols/mail-groupware/smtp/session MAX_RECIPIENTS',
    Accounts: 'stores/mail/store MAX_ACCOUNTS; stores/mail/account MAX_MAILBOXES',
    Flags: 'stores/mail/flags MAX_FLAGS',
    FETCH: 'protocols/mail-groupware/imap/fetch MAX_ITEMS',
    SEARCH: 'protocols/mail-groupware/imap/search MAX_KEYS MAX_TEXT_LENGTH MAX_BODY_KEYS MAX_BODY_TEXT_LENGTH',
    MIME: 'stores/mail/mime MAX_DEPTH MAX_PARTS MAX_READ_BYTES; stores/mail/headers MAX_HEADER_BYTES',
    'An entry': 'stores/data/mail MAX_BYTES MAX_FILES MAX_DEPTH',
    'A reply': 'kit/mail-client MAX_REPLY_BYTES',
  },
  Identity: {
    'An LDAP filter': 'protocols/identity/ldap/filter-codec MAX_DEPTH MAX_PARTS',
    'An LDAP search':
      'protocols/identity/ldap/search MAX_SEARCH_SECS; stores/directory/filter MAX_WORK_AN_ENTRY; protocols/identity/ldap/pages MAX_OPEN',
    "An account's": 'stores/accounts/format MAX_CLAIMS_BYTES',
    Codes: 'kit/identity/tickets MAX_TICKETS',
    'A SAML': 'kit/saml/xml MAX_MESSAGE_BYTES MAX_NODES; wire/xml MAX_DEPTH',
  },
  Kubernetes: {
    'An object': 'protocols/infrastructure/kubernetes/storage MAX_OBJECT_BYTES; kit/json-field MAX_JSON_DEPTH',
    'A body': 'protocols/infrastructure/kubernetes/writes MAX_YAML_BYTES',
    "A watch's": 'protocols/infrastructure/kubernetes/storage MAX_CHANGES MAX_CHANGE_BYTES',
    'A watch ': 'protocols/infrastructure/kubernetes/reads MAX_WATCH_SECS; transport/feed MAX_BACKLOG_BYTES',
  },
  Routing: {
    Learned: 'kit/routing/vocabulary max_routes; kit/routing/learned ITEMS_A_ROUTE',
    Announced:
      'protocols/routing/bgp/settings MAX_ANNOUNCED; protocols/routing/rip/settings MAX_ANNOUNCED; kit/routing/link-state MAX_ANNOUNCED',
    Prefixes: 'kit/routing/vocabulary MAX_PREFIXES',
    Neighbours: 'kit/routing/router MAX_NEIGHBORS',
    LSAs: 'kit/routing/link-state MAX_RECORDS MAX_BYTES',
    Routes: 'kit/routing/news MAX_BATCH; kit/routing/vocabulary SHOWN_TO_MODEL',
  },
  'Tunnels and BitTorrent': {
    'A packet out': 'kit/tunnel/replay-window WINDOW',
    "A packet's": 'kit/tunnel/vocabulary MAX_DATA_BYTES',
    Bencode: 'wire/bencode MAX_BENCODE_DEPTH MAX_BENCODE_BYTES MAX_BENCODE_VALUES',
  },
  USB: {
    Transfers: 'kit/usb/packets MAX_TRANSFER_BYTES; kit/usb/attachment MAX_OPEN_TRANSFERS',
    What: 'kit/usb/in-endpoint MAX_QUEUED_MESSAGES MAX_QUEUED_BYTES',
  },
  'Bluetooth LE': {
    'A value': 'kit/ble/att MAX_VALUE_BYTES',
    '`services`': 'protocols/bluetooth/bluetooth_ble/services MAX_SERVICES',
    Requests: 'kit/ble/att-server MAX_WAITING_REQUESTS',
    Sends: 'kit/ble/att-server MAX_WAITING_SENDS',
    "A controller's": 'kit/ble/controller COMMAND_MS',
  },
};
/** The MCP SDK sets it, and test/mcp/transports.test.ts sends such a message. */
const NOT_OURS = 'A message on stdio';
const UNITS = { KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30, MB: 1e6, GB: 1e9, million: 1e6, s: 1 };

/** What a name is set to: its default if it is a schema, and else the numbers of its first line. */
function valuesOf(file, name) {
  const text = read(`src/${file}.ts`);
  const from = new RegExp(`import \\{[^}]*\\b${name}\\b[^}]*\\} from '(.*)\\.ts'`).exec(text)?.[1];
  if (from) return valuesOf(posix.join(file, '..', from), name);
  const at = text.search(new RegExp(`(?:const \\[?|^ *)${name}\\b(?:: \\w+ =|, \\w+\\] =| =|:) (?=z\\b|[[{\\d])`, 'm'));
  expect(at, `${name} in src/${file}.ts`).toBeGreaterThanOrEqual(0);
  const rest = text.slice(at).replace(/^.*?(?: =|:) /, '');
  const written = rest.startsWith('z') ? /\.default\((.*?)\)/.exec(rest)[1] : rest.split('\n')[0];
  const named = written.replace(/\b[A-Z][A-Z_]+\b/g, (other) => valuesOf(file, other)[0]);
  const scale = /(?:_MS|Ms)$/.test(name) ? 1000 : 1;
  return named.match(/\d[\d_ *]*(?<=\d)/g).map((product) => new Function(`return ${product}`)() / scale);
}

/** Each number in a row, as the values that code may give it. Statuses and commands' options are no limits. */
function figuresOf(text) {
  const plain = text.replace(/`.*?`|\b(?:gets?|then) [45]\d\d\b|kill -9|POP3/g, '');
  return [...plain.matchAll(/(\d(?:[\d,.]*\d)?)(?: (KiB|MiB|GiB|MB|GB|million|s)\b)?/g)].map(([, digits, unit]) => {
    const number = Number(digits.replaceAll(',', ''));
    return unit === 'MB' && text.includes('_mb`') ? number : number * (UNITS[unit] ?? 1);
  });
}

const sections = read('docs/limits.md')
  .split(/^##+ /m)
  .slice(1)
  .map((section) => {
    const [heading, ...lines] = section.split('\n');
    const [head, , ...rows] = lines.filter((line) => line.startsWith('|')).map((line) => line.slice(2).split(' | '));
    const width = /^(?:Past it|Error)/.test(head.at(-1)) ? 2 : 3;
    return [heading, rows.map((cells) => ({ label: `${cells[0]} `, stated: cells.slice(1, width).join(' '), cells }))];
  });

test.for(sections)('the limits of "%s" are those of the code', ([heading, rows]) => {
  for (const { label, stated, cells } of rows.filter(({ label }) => !label.startsWith(NOT_OURS))) {
    const [, places = ''] = Object.entries(SOURCES[heading]).findLast(([start]) => label.startsWith(start)) ?? [];
    const values = places.split('; ').flatMap((place) => {
      const [file, ...names] = place.split(' ');
      return names.flatMap((name) => valuesOf(file, name));
    });
    const figures = figuresOf(cells[0].includes('_mb`') ? `\`_mb\` ${stated}` : stated);
    expect.soft(new Set(figures), label).toEqual(new Set(values));
  }
});
