// What the pretended machine says of itself. Only the time is the host's.
import type { Builtin, Call } from '../call.ts';
import { Unsupported } from '../context.ts';

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const DAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const MACHINE = 'x86_64';

/** As strftime, in UTC. */
export function formatTime(format: string, milliseconds: number): string {
  const time = new Date(milliseconds);
  const [Y = '', m, d = '', H, M, S, fraction] = time.toISOString().split(/\D/);
  const [A = '', B = ''] = [DAYS[time.getUTCDay()], MONTHS[time.getUTCMonth()]];
  const hours = time.getUTCHours();
  const fields: Record<string, unknown> = {
    ...{ Y, m, d, H, M, S, A, B, a: A.slice(0, 3), b: B.slice(0, 3), y: Y.slice(2), e: d.replace(/^0/, ' ') },
    ...{ F: `${Y}-${m}-${d}`, T: `${H}:${M}:${S}`, R: `${H}:${M}`, D: `${m}/${d}/${Y.slice(2)}` },
    ...{ I: String(hours % 12 || 12).padStart(2, '0'), p: hours < 12 ? 'AM' : 'PM', u: time.getUTCDay() || 7 },
    ...{ s: Math.floor(milliseconds / 1000), N: `${fraction}000000`, Z: 'UTC', z: '+0000', n: '\n', t: '\t', '%': '%' },
  };
  return format.replace(/%(.)/g, (whole, letter: string) => {
    if (fields[letter] === undefined) throw new Unsupported(`invalid format '${whole}'`, 1);
    return String(fields[letter]);
  });
}

/** As ls has a size with -h. */
export function humanSize(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4);
  const scaled = bytes / 1024 ** power;
  if (power === 0) return String(bytes);
  return `${scaled <= 9.9 ? (Math.ceil(scaled * 10) / 10).toFixed(1) : Math.ceil(scaled)}${' KMGT'[power]}`;
}

function userId(username: string): number {
  return username === 'root' ? 0 : 1000;
}

function line(call: Call, text: unknown): Promise<void> {
  call.options('');
  return call.print(`${text}\n`);
}

export const SYSTEM: Record<string, Builtin> = {
  whoami: (call) => line(call, call.context.state.identity.username),
  groups: (call) => line(call, call.context.state.identity.username),
  hostname: (call) => line(call, call.context.state.identity.hostname),
  arch: (call) => line(call, MACHINE),
  id(call) {
    const { u, g, n } = call.options('ugn');
    const { username } = call.context.state.identity;
    const both = `${userId(username)}(${username})`;
    return line(call, u || g ? (n ? username : userId(username)) : `uid=${both} gid=${both} groups=${both}`);
  },
  uname(call) {
    const wanted = call.options('asnrvmo');
    const facts = {
      s: 'Linux',
      n: call.context.state.identity.hostname,
      r: '6.1.0',
      v: '#1 SMP',
      m: MACHINE,
      o: 'GNU/Linux',
    };
    const chosen = Object.entries(facts).flatMap(([letter, fact]) => (wanted.a || wanted[letter] ? [fact] : []));
    return line(call, chosen.join(' ') || facts.s);
  },
  date(call) {
    const { d } = call.options('ud:');
    const [format = '+%a %b %e %T %Z %Y'] = call.args;
    if (format[0] !== '+' || (d && !/^@\d{1,11}$/.test(d))) throw new Unsupported(`invalid date '${d ?? format}'`, 1);
    return call.print(`${formatTime(format.slice(1), d ? Number(d.slice(1)) * 1000 : Date.now())}\n`);
  },
  df(call) {
    const { h } = call.options('hkP');
    const { maxBytes, usedBytes } = call.context.files.store.spool;
    const sizes = [maxBytes, usedBytes, Math.max(maxBytes - usedBytes, 0)];
    const rows = [
      ['Filesystem', h ? 'Size' : '1K-blocks', 'Used', h ? 'Avail' : 'Available', 'Use%', 'Mounted on'],
      [
        '/dev/root ',
        ...sizes.map((size) => (h ? humanSize(size) : Math.ceil(size / 1024))),
        `${Math.ceil((100 * usedBytes) / maxBytes)}%`,
        '/',
      ],
    ];
    const cell = (text: unknown, column: number): string => String(text).padStart([0, 9, 9, 9, 4][column] ?? 0);
    return call.print(rows.map((row) => `${row.map(cell).join(' ')}\n`).join(''));
  },
};
