// grep, and the common forms of sed and awk.
import type { Builtin, Call } from '../call.ts';
import { Complaint, Unsupported } from '../context.ts';
import { openOutput } from '../devices.ts';
import { type Budget, MAX_TEXT_LENGTH, Stopped } from '../limits.ts';
import { unescaped } from '../scanner.ts';
import { type Input, type Sink, toRaw } from '../streams.ts';
import { walk } from './listings.ts';
import { compileSearch, type Dialect, type Search } from './regex.ts';

const MAX_PROGRAM_LENGTH = 1024;
const ADDRESS = String.raw`(\d+|\$|/(?:[^/\\]|\\.)*/)`;
const SUBSTITUTION = String.raw`s([^\w\s\\])((?:\\.|(?!\4)[^\\])*)\4((?:\\.|(?!\4)[^\\])*)\4([gip]*)`;
const EDIT = new RegExp(String.raw`\s*(?:${ADDRESS}(?:,(\d+|\$))?)?\s*([pdq]|${SUBSTITUTION})\s*(?:;|$)`, 'gy');

async function grep(call: Call): Promise<void> {
  call.args = call.args.filter((word) => !word.startsWith('--color'));
  const { i, v, c, n, l, q, o, w, x, h, H, r, E, F, e, m } = call.options('ivcnlqowxhHrEFae:m:');
  const pattern = e ?? call.args.shift();
  if (pattern === undefined) throw new Complaint('usage: grep PATTERN [FILE]...', 2);
  const dialect = F ? 'fixed' : E || call.name.endsWith('egrep') ? 'extended' : 'basic';
  const edges = x ? ['^', '$'] : w ? ['\\b', '\\b'] : ['', ''];
  const search = await compileSearch(pattern, dialect, { ignoresCase: Boolean(i), edges });
  let isFound = false;

  async function scan(input: Input, name: string): Promise<void> {
    const isNamed = !h && (H || call.args.length > 1 || (r && name !== call.args[0]));
    const label = isNamed ? `${toRaw(name)}:` : '';
    let [number, count] = [0, 0];
    for await (const line of input.lines(call.context.budget)) {
      const matcher = search(line);
      number++;
      if (matcher.find() === Boolean(v)) continue;
      isFound = ++count > 0;
      if (q || l) return q ? undefined : call.print(`${name}\n`);
      const show = (text: string): Promise<void> => call.printRaw(`${label}${n ? `${number}:` : ''}${text}\n`);
      if (!c && !o) await show(line);
      for (let more = !c && o && !v; more; more = matcher.find())
        await (matcher.group() ? show(matcher.group() as string) : call.context.budget.pause());
      if (count === Number(m)) break;
    }
    if (c) await call.printRaw(`${label}${count}\n`);
  }

  const visit = (name: string, { isFolder }: { isFolder: boolean }): unknown =>
    isFolder || call.eachInput(scan, 2, [call.args.length > 0 ? name : name.slice(2)]);
  if (r) await call.each(call.args.length > 0 ? call.args : ['.'], (name) => walk(call, name, visit), 2);
  else await call.eachInput(scan, 2);
  call.status = q && isFound ? 0 : call.status || Number(!isFound);
}

interface Edit {
  applies(line: string, number: number, isLast: boolean): boolean;
  verb: string;
  substitution?: { search: Search; replacement: string[]; flags: string };
}

async function compileEdits(program: string, dialect: Dialect): Promise<Edit[]> {
  const found = program.length > MAX_PROGRAM_LENGTH ? [] : [...program.matchAll(EDIT)];
  if (found.map(([whole]) => whole).join('') !== program) throw new Unsupported('unknown command', 1);
  const edits: Edit[] = [];
  for (const [, from, to = from, verb = '', , pattern, written = '', flags = ''] of found) {
    if (from?.startsWith('/') && to !== from) throw new Unsupported('a range takes only line numbers', 1);
    const address = from?.startsWith('/') && (await compileSearch(from.slice(1, -1), dialect));
    const search =
      pattern !== undefined && (await compileSearch(pattern, dialect, { ignoresCase: flags.includes('i') }));
    edits.push({
      verb,
      substitution: search ? { search, flags, replacement: toRaw(written).match(/\\.|&|[^\\&]+/gs) ?? [] } : undefined,
      applies(line, number, isLast) {
        if (address) return address(line).find();
        return !from || (from === '$' ? isLast : number >= Number(from) && (to === '$' || number <= Number(to)));
      },
    });
  }
  return edits;
}

/** Undefined where nothing matches. */
async function substitute(
  line: string,
  edit: NonNullable<Edit['substitution']>,
  budget: Budget,
): Promise<string | undefined> {
  const matcher = edit.search(line);
  const piece = (text: string): string => {
    if (!/^(&|\\\d)$/.test(text)) return text[0] === '\\' ? unescaped(text).slice(-1) : text;
    const group = Number(text[1] ?? 0);
    if (group > matcher.groupCount()) throw new Complaint(`invalid reference ${text}`);
    return matcher.group(group) ?? '';
  };
  let [result, at] = ['', -1];
  while ((at < 0 || edit.flags.includes('g')) && matcher.find()) {
    await budget.pause();
    if (matcher.end() === at) continue;
    result += line.slice(Math.max(at, 0), matcher.start());
    for (const text of edit.replacement) {
      result += piece(text);
      if (result.length > MAX_TEXT_LENGTH) throw new Stopped('a line is over 1 MiB');
    }
    at = matcher.end();
  }
  return at < 0 ? undefined : result + line.slice(at);
}

async function sed(call: Call): Promise<void> {
  const { n, E, r, i, e } = call.options('nErie:');
  const edits = await compileEdits(e ?? call.args.shift() ?? '?', E || r ? 'extended' : 'basic');
  const { budget } = call.context;
  if (call.args.length > 1 && !i) throw new Unsupported('takes one file', 1);

  async function edit(input: Input, sink: Sink): Promise<void> {
    let [next, isOver] = [await input.line(), false];
    for (let number = 1; next !== undefined && !isOver; number++) {
      const end = next.endsWith('\n') ? '\n' : '';
      let [line, isKept] = [next.slice(0, next.length - end.length), !n];
      const show = (): unknown => sink(Buffer.from(line + end, 'latin1'));
      next = await input.line();
      for (const { applies, verb, substitution } of edits) {
        await budget.pause();
        if (!applies(line, number, next === undefined)) continue;
        const changed = substitution && (await substitute(line, substitution, budget));
        line = changed ?? line;
        if (verb === 'p' || (changed !== undefined && substitution?.flags.includes('p'))) await show();
        isKept &&= verb !== 'd';
        isOver = verb === 'q';
        if (verb === 'd' || isOver) break;
      }
      if (isKept) await show();
    }
  }

  await call.eachInput(async (input, name) => {
    if (!i) return edit(input, (bytes) => call.write(bytes));
    const { sink, keep, discard } = await openOutput(name, false, call.context);
    await edit(input, sink).then(keep).finally(discard);
  }, 2);
}

/** Only `[/pattern/] {print ITEM, ...}`, where an item is a field, NR, NF or a string. */
async function awk(call: Call): Promise<void> {
  const { F } = call.options('+F:');
  const program = (call.args.shift() ?? '').trim();
  const form = /^(?:\/([^/]+)\/)? ?\{ ?print((?: ?(?:\$\d+|\$?NF|NR|"[^"]*"|,))*) ?;? ?\}$/;
  const [, pattern, list] = (program.length <= MAX_PROGRAM_LENGTH && form.exec(program)) || [];
  if (list === undefined || (F && F.length > 1)) throw new Unsupported('takes only programs that print fields');
  const items = toRaw(list).match(/\$\d+|\$?NF|NR|"[^"]*"|,/g) ?? ['$0'];
  const search = pattern && (await compileSearch(pattern, 'extended'));
  let number = 0;
  await call.eachLine(async (line) => {
    const fields = F && F !== ' ' ? (line ? line.split(F) : []) : (line.match(/[^ \t]+/g) ?? []);
    const named: Record<string, unknown> = {
      ',': ' ',
      NR: ++number,
      NF: fields.length,
      $NF: fields.at(-1) ?? '',
      $0: line,
    };
    const value = (item: string): unknown =>
      named[item] ?? (item[0] === '"' ? unescaped(item.slice(1, -1)) : (fields[Number(item.slice(1)) - 1] ?? ''));
    if (line.length * items.length > 8 * MAX_TEXT_LENGTH) throw new Stopped('a line is over 1 MiB');
    if (!search || search(line).find()) await call.printRaw(`${items.map(value).join('')}\n`);
  }, 2);
}

export const EDITORS: Record<string, Builtin> = { grep, egrep: grep, sed, awk };
