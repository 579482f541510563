// Commands that print what their arguments say.
import { posix } from 'node:path';
import { toInteger } from '../arithmetic.ts';
import type { Builtin, Call } from '../call.ts';
import { Complaint, Unsupported } from '../context.ts';
import { unescaped } from '../scanner.ts';
import { toRaw } from '../streams.ts';

const BATCH_BYTES = 8192;
const DIRECTIVE = /%([-0]{0,2})(\d{0,4})(?:\.(\d{0,2}))?(.?)|[^%]+/gs;
const RADIXES: Record<string, number> = { d: 10, i: 10, u: 10, o: 8, x: 16, X: 16 };

async function converted(call: Call, letter: string, precision: string | undefined, value: string): Promise<string> {
  if (letter === 's' || letter === 'c') return value.slice(0, letter === 'c' ? 1 : Number(precision ?? Infinity));
  if (letter === 'b') return unescaped(value);
  const number = letter === 'f' ? Number(value) : toInteger(value || '0');
  if (number === undefined || Number.isNaN(number)) await call.fail(`${value}: invalid number`);
  if (letter === 'f') return (Number(number) || 0).toFixed(Number(precision ?? 6));
  const whole = BigInt(number ?? 0);
  const digits = ('di'.includes(letter) ? whole : BigInt.asUintN(64, whole)).toString(RADIXES[letter]);
  return letter === 'X' ? digits.toUpperCase() : digits;
}

async function printf(call: Call): Promise<void> {
  const [format, ...values] = call.args.slice(Number(call.args[0] === '--')).map(toRaw);
  if (format === undefined) throw new Complaint('usage: printf format [arguments]', 2);
  const pieces = [...format.matchAll(DIRECTIVE)];
  const unknown = pieces.find(([, , , , letter]) => letter !== undefined && !/[%sbcdiuoxXf]/.test(letter));
  if (unknown) throw new Unsupported(`${unknown[0]}: invalid format`, 1);
  let used = 0;
  do {
    for (const [whole, flags = '', width, precision, letter] of pieces) {
      const isText = letter === undefined || letter === '%';
      const text = isText
        ? (letter ?? unescaped(whole))
        : await converted(call, letter, precision, values[used++] ?? '');
      const [size, sign] = [Number(width ?? 0), text.startsWith('-') ? '-' : ''];
      const filled = flags === '0' ? sign + text.slice(sign.length).padStart(size - sign.length, '0') : text;
      call.context.budget.make(Math.max(text.length, size) + 16);
      await call.printRaw(flags.includes('-') ? filled.padEnd(size) : filled.padStart(size));
    }
  } while (used > 0 && used < values.length);
}

function operand({ args: [first] }: Call): string {
  if (first === undefined) throw new Complaint('missing operand');
  return first;
}

export const PRINTING: Record<string, Builtin> = {
  printf,
  echo(call) {
    const start = [...call.args, ''].findIndex((word) => !/^-[neE]+$/.test(word));
    const flags = call.args.slice(0, start).join('');
    const text = toRaw(call.args.slice(start).join(' '));
    return call.printRaw((flags.includes('e') ? unescaped(text) : text) + (flags.includes('n') ? '' : '\n'));
  },
  async yes(call) {
    const line = `${call.args.join(' ') || 'y'}\n`;
    const batch = Buffer.from(line.repeat(Math.ceil(BATCH_BYTES / line.length)));
    for (;;) {
      call.context.budget.make(batch.length);
      await call.write(batch);
    }
  },
  async seq(call) {
    const numbers = call.args.map(Number);
    if (numbers.length > 3 || !numbers.every(Number.isSafeInteger))
      throw new Unsupported('takes only whole numbers', 1);
    const [last, first = 1, step = 1] = [numbers.pop(), ...numbers];
    if (last === undefined || step === 0) throw new Complaint('invalid operand');
    for (let at = first; (last - at) * step >= 0; ) {
      let batch = '';
      for (; (last - at) * step >= 0 && batch.length < BATCH_BYTES; at += step) batch += `${at}\n`;
      call.context.budget.make(batch.length);
      await call.printRaw(batch);
    }
  },
  basename(call) {
    call.options('');
    const [name, suffix = ''] = [posix.basename(operand(call)) || operand(call).slice(0, 1), call.args[1]];
    return call.print(`${suffix && name !== suffix && name.endsWith(suffix) ? name.slice(0, -suffix.length) : name}\n`);
  },
  dirname: (call) => call.print(`${posix.dirname(operand(call))}\n`),
  realpath: (call) => call.print(`${call.path(operand(call))}\n`),
  pwd: (call) => call.print(`${call.context.state.folder}\n`),
  clear: (call) => call.print('\x1b[H\x1b[2J'),
};
