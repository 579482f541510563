// Commands that pass bytes along or measure them, in bounded memory.
import { createHash } from 'node:crypto';
import type { Builtin, Call } from '../call.ts';
import { Complaint, Unsupported } from '../context.ts';
import { type Output, openOutput } from '../devices.ts';
import type { Input } from '../streams.ts';

async function copy(call: Call, input: Input): Promise<void> {
  for await (const chunk of input.chunks()) await call.write(chunk);
}

/** Hands `take` the first `count` bytes or lines. */
async function first(input: Input, count: number, isBytes: boolean, take?: (bytes: Buffer) => unknown): Promise<void> {
  for (let left = count; left > 0; ) {
    const chunk = await input.read();
    if (!chunk) return;
    let end = isBytes ? Math.min(left, chunk.length) : 0;
    left -= end;
    while (!isBytes && left > 0 && end < chunk.length) {
      end = chunk.indexOf(0x0a, end) + 1 || chunk.length;
      if (chunk[end - 1] === 0x0a) left--;
    }
    input.unread(chunk.subarray(end));
    await take?.(chunk.subarray(0, end));
  }
}

async function last(call: Call, input: Input, count: number, isBytes: boolean): Promise<void> {
  let [kept, most] = [Buffer.alloc(0), 0];
  for await (const chunk of input.chunks()) {
    kept = Buffer.concat([kept, chunk]);
    let start = isBytes ? kept.length - count : kept.length;
    for (let left = count; !isBytes && left > 0 && start > 0; left--)
      start = start > 1 ? kept.lastIndexOf(0x0a, start - 2) + 1 : 0;
    kept = kept.subarray(Math.max(start, 0));
    call.context.budget.hold(Math.max(kept.length - most, 0));
    most = Math.max(most, kept.length);
    await call.context.budget.move(kept.length);
  }
  await call.write(kept);
}

function ends(isHead: boolean): Builtin {
  return async (call) => {
    call.args = call.args.map((word, index) => (index === 0 ? word.replace(/^-(?=\d)/, '-n') : word));
    const { n = '10', c, q } = call.options('qn:c:');
    const [, plus, digits, unit = ''] = /^(\+?)(\d{1,15})([KM]?)$/.exec(c ?? n) ?? [];
    if (!digits) throw new Unsupported(`invalid number: '${c ?? n}'`, 1);
    const [count, isBytes] = [Number(digits) * 1024 ** ['', 'K', 'M'].indexOf(unit), c !== undefined];
    let gap = '';
    await call.eachInput(async (input, name) => {
      if (call.args.length > 1 && !q) await call.print(`${gap}==> ${name} <==\n`);
      gap = '\n';
      if (isHead) return first(input, count, isBytes, (bytes) => call.write(bytes));
      if (!plus) return last(call, input, count, isBytes);
      await first(input, count - 1, isBytes);
      await copy(call, input);
    });
  };
}

function digest(algorithm: string): Builtin {
  return (call) => {
    call.options('');
    return call.eachInput(async (input, name) => {
      const hash = createHash(algorithm);
      for await (const chunk of input.chunks()) hash.update(chunk);
      await call.print(`${hash.digest('hex')}  ${name}\n`);
    });
  };
}

async function wc(call: Call): Promise<void> {
  const wanted = call.options('lwc');
  const columns = (['l', 'w', 'c'] as const).filter((letter) => wanted[letter] || Object.keys(wanted).length === 0);
  const total = { name: 'total', l: 0, w: 0, c: 0 };
  const rows: (typeof total)[] = [];
  await call.eachInput(async (input, name) => {
    let [l, w, c, wasBlank] = [0, 0, 0, true];
    for await (const chunk of input.chunks()) {
      c += chunk.length;
      for (let at = 0; at < chunk.length && columns[0] !== 'c'; at++) {
        const byte = chunk[at] as number;
        const isBlank = byte === 0x20 || (byte >= 0x09 && byte <= 0x0d);
        if (byte === 0x0a) l++;
        if (wasBlank && !isBlank) w++;
        wasBlank = isBlank;
      }
    }
    rows.push({ name: call.args.length > 0 ? name : '', l, w, c });
    Object.assign(total, { l: total.l + l, w: total.w + w, c: total.c + c });
  });
  const width = columns.length === 1 && call.args.length < 2 ? 1 : call.args.length === 0 ? 7 : String(total.c).length;
  for (const row of call.args.length > 1 ? [...rows, total] : rows)
    await call.print(
      `${[...columns.map((letter) => String(row[letter]).padStart(width)), row.name].filter(Boolean).join(' ')}\n`,
    );
}

async function base64(call: Call): Promise<void> {
  const { d, w = '76' } = call.options('dw:');
  if (!/^\d{1,6}$/.test(w)) throw new Complaint(`invalid wrap size: '${w}'`);
  const width = Number(w);
  let [rest, column] = ['', 0];
  async function convert(raw: string): Promise<void> {
    if (d && /[^A-Za-z\d+/=]/.test(raw)) throw new Complaint('invalid input');
    if (d) return call.write(Buffer.from(raw, 'base64'));
    let [text, wrapped] = [Buffer.from(raw, 'latin1').toString('base64'), ''];
    for (; width > 0 && column + text.length >= width; column = 0) {
      wrapped += `${text.slice(0, width - column)}\n`;
      text = text.slice(width - column);
    }
    column += text.length;
    await call.printRaw(wrapped + text);
  }
  await call.eachInput(async (input) => {
    for await (const chunk of input.chunks()) {
      const raw = rest + (d ? chunk.toString('latin1').replaceAll('\n', '') : chunk.toString('latin1'));
      const whole = raw.length - (raw.length % (d ? 4 : 3));
      rest = raw.slice(whole);
      await convert(raw.slice(0, whole));
    }
  });
  await convert(rest);
  if (width > 0 && column > 0) await call.print('\n');
}

export const CONTENTS: Record<string, Builtin> = {
  wc,
  base64,
  head: ends(true),
  tail: ends(false),
  md5sum: digest('md5'),
  sha1sum: digest('sha1'),
  sha256sum: digest('sha256'),
  sha512sum: digest('sha512'),
  cat(call) {
    let count = 0;
    if (!call.options('n').n) return call.eachInput((input) => copy(call, input));
    return call.eachLine((line) => call.printRaw(`${String(++count).padStart(6)}\t${line}\n`));
  },
  async tee(call) {
    const appends = Boolean(call.options('a').a);
    const outputs: Output[] = [];
    try {
      await call.each(call.args, async (name) => outputs.push(await openOutput(name, appends, call.context)));
      for await (const chunk of call.context.stdin.chunks()) {
        for (const { sink } of outputs) await sink(chunk);
        await call.write(chunk);
      }
      for (const output of outputs) await output.keep();
    } finally {
      for (const output of outputs) output.discard();
    }
  },
};
