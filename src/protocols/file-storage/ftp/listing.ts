// The lines of LIST, and of MLSD and MLST (RFC 3659), both ways.
import type { RemoteEntry } from '../../../kit/files/client.ts';
import type { Entry } from '../../../stores/tree/store.ts';

const HALF_YEAR_MS = 182 * 86_400_000;
const UNIX_LINE = /^([-dl])\S{9,10} +\d+ +\S+ +(?:\S+ +)?(\d+) +\w{3} +\d+ +[\d:]+ (.+)$/;
const DOS_LINE = /^[\d-]{8,10} +[\d:]+[AP]M +(<DIR>|\d+) +(.+)$/;

export function timeOf(ms: number): string {
  return new Date(ms).toISOString().replace(/\D/g, '').slice(0, 14);
}

export function parseTime(text: string): number | undefined {
  const iso = text.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\.\d+)?$/, '$1-$2-$3T$4:$5:$6Z');
  return iso === text || Number.isNaN(Date.parse(iso)) ? undefined : Date.parse(iso);
}

export function longLine({ name, isFolder, size, modifiedMs, mode }: Entry): string {
  const rights = [...'rwxrwxrwx'].map((letter, at) => (mode & (0o400 >> at) ? letter : '-')).join('');
  const [, day, month, year, time = ''] = new Date(modifiedMs).toUTCString().split(' ');
  const when = Math.abs(Date.now() - modifiedMs) < HALF_YEAR_MS ? time.slice(0, 5) : ` ${year}`;
  return `${isFolder ? 'd' : '-'}${rights} 1 ftp      ftp      ${String(size).padStart(12)} ${month} ${day} ${when} ${name}`;
}

export function factsLine({ name, isFolder, size, modifiedMs, mode }: Entry): string {
  const kind = isFolder ? 'type=dir;perm=cdeflmp;' : `type=file;size=${size};perm=adfrw;`;
  return `${kind}modify=${timeOf(modifiedMs)};unix.mode=0${mode.toString(8)}; ${name}`;
}

export function parseFacts(line: string): RemoteEntry | undefined {
  const space = line.indexOf(' ');
  const fact = (name: string): string =>
    new RegExp(`(?:^|;)${name}=([^;]*)`, 'i').exec(line.slice(0, space))?.[1] ?? '';
  if (space < 0 || /^[cp]dir$/i.test(fact('type'))) return undefined;
  return {
    name: line.slice(space + 1),
    isFolder: /^dir$/i.test(fact('type')),
    size: Number(fact('size')),
    modifiedMs: parseTime(fact('modify')),
  };
}

export function parseLong(line: string): RemoteEntry | undefined {
  const [, kind, size, name] = UNIX_LINE.exec(line) ?? [];
  if (name)
    return /^\.\.?$/.test(name)
      ? undefined
      : { name: kind === 'l' ? name.replace(/ -> .*/, '') : name, isFolder: kind === 'd', size: Number(size) };
  const [, amount, dosName] = DOS_LINE.exec(line) ?? [];
  return dosName ? { name: dosName, isFolder: amount === '<DIR>', size: Number(amount) } : undefined;
}
