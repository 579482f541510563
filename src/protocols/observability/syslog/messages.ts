// A message as RFC 5424 defines it, and as RFC 3164 observes it.
import { oneLine } from '../../../base/text.ts';

export const SEVERITIES = ['emergency', 'alert', 'critical', 'error', 'warning', 'notice', 'info', 'debug'] as const;
export const FACILITIES = [
  ...['kern', 'user', 'mail', 'daemon', 'auth', 'syslog', 'lpr', 'news', 'uucp', 'cron', 'authpriv', 'ftp'],
  ...[
    'ntp',
    'audit',
    'console',
    'clock',
    'local0',
    'local1',
    'local2',
    'local3',
    'local4',
    'local5',
    'local6',
    'local7',
  ],
] as [string, ...string[]];
const SPELLINGS = new Map(
  Object.entries({
    emerg: 'emergency',
    panic: 'emergency',
    crit: 'critical',
    err: 'error',
    warn: 'warning',
    informational: 'info',
    kernel: 'kern',
    security: 'auth',
  }),
);
/** user.notice (RFC 3164, 4.3.3). */
const DEFAULT_PRIORITY = 13;
const MONTHS = 'Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec'.split(' ');
const NAME = String.raw`[^\x00-\x20="\]\x7f-\uffff]{1,32}`;
export const SD_NAME = new RegExp(`^${NAME}$`);

const MODERN = /^1 (\S+) (\S+) (\S+) (\S+) (\S+) (?=-(?: |$)|\[)/;
const ELEMENT = new RegExp(String.raw`\[(${NAME})`, 'y');
const PARAMETER = new RegExp(String.raw` (${NAME})="((?:[^"\\]|\\.)*)"`, 'ys');
const STAMP = new RegExp(
  String.raw`^((?:${MONTHS.join('|')}) [ \d]?\d \d\d:\d\d:\d\d|\d{4}-\d\d-\d\dT\S+) (?:([\w.:-]*\w) )?`,
);
/** A relay that turns RFC 5424 into this form leaves out the colon after a process id. */
const TAG = /^([^\s[\]:]{1,48})(?:\[([^\s\]]{1,128})\]:?|:)(?: |$)/;

type StructuredData = Record<string, Record<string, string | string[]>>;

interface Message {
  priority: number;
  format: 'rfc5424' | 'rfc3164';
  timestamp?: string;
  hostname?: string;
  appname?: string;
  procid?: string;
  msgid?: string;
  structured_data?: StructuredData;
  message: string;
}

/** Our name for a severity or a facility that syslog.conf spells another way. */
export function usualName(name: string): string {
  return SPELLINGS.get(name.toLowerCase()) ?? name.toLowerCase();
}

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** The elements that `text` starts with, and where they end. A parameter that comes again makes a list. */
function readElements(text: string): [StructuredData, end: number] | undefined {
  const elements = new Map<string, Map<string, string[]>>();
  let at = 0;
  for (let element = matchAt(ELEMENT, text, at); element; element = matchAt(ELEMENT, text, at)) {
    const values = elements.get(String(element[1])) ?? new Map<string, string[]>();
    elements.set(String(element[1]), values);
    at += element[0].length;
    for (let found = matchAt(PARAMETER, text, at); found; found = matchAt(PARAMETER, text, at)) {
      const [whole, name = '', written = ''] = found;
      const value = written.replace(/\\(["\\\]])/g, '$1');
      if (!values.get(name)?.push(value)) values.set(name, [value]);
      at += whole.length;
    }
    if (text[at++] !== ']') return undefined;
  }
  if (at === 0 || (text[at] ?? ' ') !== ' ') return undefined;
  const plain = (values: Map<string, string[]>): StructuredData[string] =>
    Object.fromEntries([...values].map(([name, all]) => [name, all.length > 1 ? all : String(all[0])]));
  return [Object.fromEntries([...elements].map(([id, values]) => [id, plain(values)])), at];
}

function readModern(text: string): Omit<Message, 'priority'> | undefined {
  const header = MODERN.exec(text);
  if (!header) return undefined;
  const [timestamp, hostname, appname, procid, msgid] = header
    .slice(1)
    .map((part) => (part === '-' ? undefined : part));
  const rest = text.slice(header[0].length);
  // Broken structured data stays in the message, so that nothing is lost.
  const [structured_data, end] = rest.startsWith('-') ? [undefined, 1] : (readElements(rest) ?? [undefined, -1]);
  const message = rest.slice(end + 1).replace(/^\ufeff/, '');
  return { format: 'rfc5424', timestamp, hostname, appname, procid, msgid, structured_data, message };
}

function readClassic(text: string): Omit<Message, 'priority'> {
  const [stamp = '', timestamp, hostname] = STAMP.exec(text) ?? [];
  const [tag = '', appname, procid] = TAG.exec(text.slice(stamp.length)) ?? [];
  return { format: 'rfc3164', timestamp, hostname, appname, procid, message: text.slice(stamp.length + tag.length) };
}

export function priorityIn(text: string): [priority: number, length: number] | undefined {
  const found = /^<(\d{1,3})>/.exec(text);
  return found && Number(found[1]) < FACILITIES.length * 8 ? [Number(found[1]), found[0].length] : undefined;
}

/** Any text is a message (RFC 3164, 4). */
export function readMessage(text: string): Message {
  const [priority, length] = priorityIn(text) ?? [];
  if (priority === undefined) return { priority: DEFAULT_PRIORITY, format: 'rfc3164', message: text };
  return { priority, ...(readModern(text.slice(length)) ?? readClassic(text.slice(length))) };
}

function writeElements(data: StructuredData): string {
  const pairs = (values: StructuredData[string]): string[] =>
    Object.entries(values).flatMap(([name, all]) =>
      [all].flat().map((value) => ` ${name}="${value.replace(/["\\\]]/g, '\\$&')}"`),
    );
  return Object.entries(data)
    .map(([id, values]) => `[${id}${pairs(values).join('')}]`)
    .join('');
}

export function writeMessage(given: Omit<Message, 'timestamp'>, now: Date): string {
  const { priority, hostname = '-', appname = '-', procid, msgid = '-', structured_data = {}, message } = given;
  const data = writeElements(structured_data);
  if (given.format === 'rfc5424')
    return `<${priority}>1 ${now.toISOString()} ${hostname} ${appname} ${procid ?? '-'} ${msgid} ${data || '-'} ${message}`;
  const stamp = `${MONTHS[now.getMonth()]} ${String(now.getDate()).padStart(2)} ${now.toTimeString().slice(0, 8)}`;
  return `<${priority}>${stamp} ${hostname} ${appname}${procid ? `[${procid}]` : ''}: ${oneLine(data ? `${data} ${message}` : message)}`;
}
