// Commands that rearrange lines, as they do in the C locale.
import type { Builtin, Call } from '../call.ts';
import { Complaint, Unsupported } from '../context.ts';
import { rangesOf } from '../patterns.ts';
import { unescaped } from '../scanner.ts';
import { toRaw } from '../streams.ts';

const MAX_LIST_LENGTH = 256;

function compare(a: string | number, b: string | number): number {
  return a < b ? -1 : Number(a > b);
}

async function sort(call: Call): Promise<void> {
  const { r, n, u, f, t, k = '1' } = call.options('rnuft:k:');
  const [, from, to, flags] = /^([1-9]\d*)(?:,(\d+))?(n?)$/.exec(k) ?? [];
  if (!from) throw new Unsupported(`invalid key '${k}'`);
  function keyOf(line: string): string | number {
    const fields = k === '1' ? [line] : t ? line.split(t) : line.split(/(?<=\S)(?=\s)/);
    const text = fields.slice(Number(from) - 1, Number(to ?? Infinity)).join(t ?? '');
    if (n || flags) return Number(/^-?\d*\.?\d*/.exec(text.trimStart())?.[0]) || 0;
    return f ? text.toUpperCase() : text;
  }
  const rows = (await call.allLines(2)).map((line) => ({ line, key: keyOf(line) }));
  rows.sort((a, b) => (compare(a.key, b.key) || (u ? 0 : compare(a.line, b.line))) * (r ? -1 : 1));
  for (const [index, { line, key }] of rows.entries())
    if (!u || key !== rows[index - 1]?.key) await call.printRaw(`${line}\n`);
}

async function uniq(call: Call): Promise<void> {
  const { c, d, u } = call.options('cdu');
  if (call.args.length > 1) throw new Unsupported('takes one file', 1);
  let [previous, count] = ['', 0];
  const flush = (): unknown =>
    count > 0 && !(count > 1 ? u : d) && call.printRaw(`${c ? `${String(count).padStart(7)} ` : ''}${previous}\n`);
  await call.eachLine(async (line) => {
    if (line !== previous) await flush();
    [previous, count] = [line, line === previous ? count + 1 : 1];
  });
  await flush();
}

async function cut(call: Call): Promise<void> {
  const { d = '\t', f, c, b, s } = call.options('sd:f:c:b:');
  const list = f ?? c ?? b ?? '';
  const ranges = list.split(',').map((range) => {
    const [from, to = from] = range.split('-');
    if (!/^(\d+|\d+-\d*|-\d+)$/.test(range) || from === '0' || list.length > MAX_LIST_LENGTH)
      throw new Complaint('invalid list of fields or characters');
    return [Number(from || 1), Number(to || Infinity)] as const;
  });
  if (d.length !== 1) throw new Complaint('the delimiter must be a single character');
  const isWanted = (_: string, index: number): boolean => ranges.some(([from, to]) => index + 1 >= from && index < to);
  await call.eachLine((line) => {
    if (f && !line.includes(d)) return s || call.printRaw(`${line}\n`);
    return call.printRaw(
      `${line
        .split(f ? d : '')
        .filter(isWanted)
        .join(f ? d : '')}\n`,
    );
  });
}

function bytesIn(set: string): number[] {
  if (set.length > MAX_LIST_LENGTH) throw new Complaint('a set is too long');
  return rangesOf(unescaped(toRaw(set))).flatMap(([first, last]) =>
    Array.from({ length: last.charCodeAt(0) - first.charCodeAt(0) + 1 }, (_, index) => first.charCodeAt(0) + index),
  );
}

async function tr(call: Call): Promise<void> {
  const { d, s, c } = call.options('+dsc');
  const [given, to] = call.args.slice(0, 2).map(bytesIn);
  if (!given || !(to?.length || d || s)) throw new Complaint('missing operand');
  const table = Array.from({ length: 256 }, (_, byte) => byte);
  const from = c ? table.filter((byte) => !given.includes(byte)) : given;
  for (const [index, byte] of from.entries()) table[byte] = d ? -1 : (to?.[index] ?? to?.at(-1) ?? byte);
  const squeezed = new Set(s ? (to ?? from) : []);
  let previous = -1;
  for await (const chunk of call.context.stdin.chunks()) {
    const changed = Buffer.allocUnsafe(chunk.length);
    let length = 0;
    for (const byte of chunk) {
      const next = table[byte] as number;
      if (next < 0 || (next === previous && squeezed.has(next))) continue;
      changed[length++] = previous = next;
    }
    await call.write(changed.subarray(0, length));
  }
}

export const FILTERS: Record<string, Builtin> = {
  sort,
  uniq,
  cut,
  tr,
  async tac(call) {
    call.options('');
    for (const line of (await call.allLines()).reverse()) await call.printRaw(`${line}\n`);
  },
};
