import { childOf } from '../../tree/paths.ts';
import type { Entry } from '../../tree/store.ts';
import type { Builtin, Call } from '../call.ts';
import { Unsupported } from '../context.ts';
import { compilePattern } from '../patterns.ts';
import { formatTime, humanSize } from './system.ts';

const HALF_YEAR_MS = 182 * 86_400_000;
const FOLDER_BYTES = 4096;

/** A line of `ls -l`. */
export function longListing(
  entry: Entry,
  owner: string,
  width = 8,
  showSize: (bytes: number) => string = String,
): string {
  const { mode, isFolder, modifiedMs } = entry;
  const bits = [...'rwxrwxrwx'].map((letter, index) => (mode & (0o400 >> index) ? letter : '-')).join('');
  const time = formatTime(Math.abs(Date.now() - modifiedMs) < HALF_YEAR_MS ? '%b %e %R' : '%b %e  %Y', modifiedMs);
  const size = showSize(isFolder ? FOLDER_BYTES : entry.size).padStart(width);
  return `${isFolder ? 'd' : '-'}${bits} ${isFolder ? 2 : 1} ${owner} ${owner} ${size} ${time} ${entry.name}`;
}

function joined(folder: string, name: string): string {
  return folder.endsWith('/') ? folder + name : childOf(folder, name);
}

/** Visits `name` and all under it, a folder before what it holds. */
export async function walk(
  call: Call,
  name: string,
  visit: (name: string, entry: Entry, depth: number) => unknown,
  maxDepth = Infinity,
): Promise<void> {
  const { files, budget } = call.context;
  async function descend(at: string, entry: Entry, depth: number): Promise<void> {
    await budget.step();
    await visit(at, entry, depth);
    if (!entry.isFolder || depth >= maxDepth) return;
    for (const child of await files.list(call.path(at))) await descend(joined(at, child.name), child, depth + 1);
  }
  await descend(name, await files.stat(call.path(name)), 0);
}

async function ls(call: Call): Promise<void> {
  call.args = call.args.filter((word) => !word.startsWith('--color'));
  const { l, a, A, d, h, r, t, S, F, p, R, 1: single } = call.options('laAdhrtSFpR1');
  const { files, state, isOnScreen } = call.context;
  const showSize = h ? humanSize : String;
  let hasPrinted = false;

  function sorted(entries: Entry[]): Entry[] {
    const weight = (entry: Entry): number => (S ? entry.size : t ? entry.modifiedMs : 0);
    entries.sort((x, y) => weight(y) - weight(x) || (x.name < y.name ? -1 : 1));
    return r ? entries.reverse() : entries;
  }

  async function show(entries: Entry[]): Promise<void> {
    const width = entries.reduce(
      (most, { size, isFolder }) => Math.max(most, showSize(isFolder ? FOLDER_BYTES : size).length),
      0,
    );
    for (const [index, entry] of entries.entries()) {
      const mark = entry.isFolder ? (F || p ? '/' : '') : F && entry.mode & 0o111 ? '*' : '';
      const end = isOnScreen && !l && !single && index < entries.length - 1 ? '  ' : '\n';
      await call.print((l ? longListing(entry, state.identity.username, width, showSize) : entry.name) + mark + end);
      hasPrinted = true;
    }
  }

  async function showFolder(folder: Entry, isHeaded: boolean): Promise<void> {
    await call.context.budget.step();
    const held = (await files.list(call.path(folder.name))).filter(({ name }) => a || A || name[0] !== '.');
    const entries = sorted([...(a ? ['.', '..'] : []).map((name) => ({ ...folder, name })), ...held]);
    const blocks = entries.reduce(
      (sum, { size, isFolder }) => sum + (isFolder ? 1 : Math.ceil(size / FOLDER_BYTES)),
      0,
    );
    if (isHeaded) await call.print(`${hasPrinted ? '\n' : ''}${folder.name}:\n`);
    if (l) await call.print(`total ${h ? humanSize(blocks * FOLDER_BYTES) : blocks * 4}\n`);
    hasPrinted = true;
    await show(entries);
    for (const child of R ? sorted(held) : [])
      if (child.isFolder) await showFolder({ ...child, name: joined(folder.name, child.name) }, true);
  }

  const named: Entry[] = [];
  const names = call.args.length > 0 ? call.args : ['.'];
  await call.each(names, async (name) => named.push({ ...(await files.stat(call.path(name))), name }), 2);
  await show(sorted(named).filter(({ isFolder }) => d || !isFolder));
  for (const entry of named) if (entry.isFolder && !d) await showFolder(entry, names.length > 1 || Boolean(R));
}

async function find(call: Call): Promise<void> {
  const start = [...call.args, '-'].findIndex((word) => /^[-!(]/.test(word));
  const words = call.args.slice(start).filter((word) => word !== '-print');
  const tests: ((name: string, entry: Entry, depth: number) => boolean)[] = [];
  let maxDepth = Infinity;
  for (let at = 0; at < words.length; at += 2) {
    const [test, value = ''] = [words[at], words[at + 1]];
    const matches = compilePattern(test === '-iname' ? value.toLowerCase() : value);
    if (at > 32) throw new Unsupported('too many tests', 1);
    if (test === '-name') tests.push((name) => matches(name.replace(/.*\/(?=.)/s, '')));
    else if (test === '-iname') tests.push((_, { name }) => matches(name.toLowerCase()));
    else if (test === '-path') tests.push((name) => matches(name));
    else if (test === '-type') tests.push((_, { isFolder }) => value === (isFolder ? 'd' : 'f'));
    else if (test === '-mindepth') tests.push((_name, _entry, depth) => depth >= Number(value));
    else if (test === '-maxdepth') maxDepth = Number(value);
    else throw new Unsupported(`unknown predicate \`${test}'`, 1);
  }
  const visit = (name: string, entry: Entry, depth: number): unknown =>
    tests.every((test) => test(name, entry, depth)) && call.print(`${name}\n`);
  await call.each(start > 0 ? call.args.slice(0, start) : ['.'], (name) => walk(call, name, visit, maxDepth));
}

async function stat(call: Call): Promise<void> {
  const { c: format } = call.options('Lc:');
  if (format === undefined || /%[^nsaYF]/.test(format))
    throw new Unsupported('takes only -c with %n, %s, %a, %Y and %F', 1);
  await call.each(call.args, async (n) => {
    const { size: s, mode, modifiedMs, isFolder } = await call.context.files.stat(call.path(n));
    const F = isFolder ? 'directory' : s ? 'regular file' : 'regular empty file';
    const fields: Record<string, unknown> = { n, s, F, a: mode.toString(8), Y: Math.floor(modifiedMs / 1000) };
    call.context.budget.make(format.length * n.length);
    await call.print(`${format.replace(/%(.)/g, (_, letter: string) => String(fields[letter]))}\n`);
  });
}

export const LISTINGS: Record<string, Builtin> = { ls, find, stat };
