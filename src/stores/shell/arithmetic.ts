import { Complaint } from './context.ts';
import { MAX_DEPTH } from './limits.ts';
import type { ShellState } from './state.ts';

const MAX_LENGTH = 4096;
/** Loosest first. */
const LEVELS: Record<string, (a: bigint, b: bigint) => bigint | boolean>[] = [
  { '||': (a, b) => Boolean(a || b) },
  { '&&': (a, b) => Boolean(a && b) },
  { '|': (a, b) => a | b },
  { '^': (a, b) => a ^ b },
  { '&': (a, b) => a & b },
  { '==': (a, b) => a === b, '!=': (a, b) => a !== b },
  { '<': (a, b) => a < b, '<=': (a, b) => a <= b, '>': (a, b) => a > b, '>=': (a, b) => a >= b },
  { '<<': (a, b) => a << (b & 63n), '>>': (a, b) => a >> (b & 63n) },
  { '+': (a, b) => a + b, '-': (a, b) => a - b },
  { '*': (a, b) => a * b, '/': (a, b) => a / b, '%': (a, b) => a % b },
];

export function toInteger(text: string): bigint | undefined {
  const [, sign, digits] = /^([-+]?)(0x[\da-f]{1,16}|0[0-7]{0,22}|[1-9]\d{0,19})$/i.exec(text.trim()) ?? [];
  if (!digits) return undefined;
  return BigInt.asIntN(64, BigInt(digits.replace(/^0(?=\d)/, '0o')) * (sign === '-' ? -1n : 1n));
}

/** `$((...))`, in 64 bits and without assignments. */
export function calculate(text: string, state: ShellState): bigint {
  const wrong = (): Complaint => new Complaint('syntax error in expression');
  if (text.length > MAX_LENGTH || /\+\+|--\s*\D/.test(text)) throw wrong();
  const tokens = (text.match(/\w+|<<|>>|[<>=!]=|&&|\|\||\S/g) ?? ['0']).reverse();

  function operand(depth: number): bigint {
    const token = tokens.pop() ?? '';
    if (depth > MAX_DEPTH) throw wrong();
    if (token === '-' || token === '+') return operand(depth + 1) * (token === '-' ? -1n : 1n);
    if (token === '!') return BigInt(!operand(depth + 1));
    if (token === '~') return ~operand(depth + 1);
    if (/^[a-z_]/i.test(token)) return toInteger(state.get(token) ?? '') ?? 0n;
    const value = token === '(' ? binary(0, depth + 1) : toInteger(token);
    if (value === undefined || (token === '(' && tokens.pop() !== ')')) throw wrong();
    return value;
  }

  function binary(level: number, depth: number): bigint {
    const operators = LEVELS[level];
    if (!operators) return operand(depth);
    let value = binary(level + 1, depth);
    while (Object.hasOwn(operators, tokens.at(-1) ?? '')) {
      const [operator, right] = [tokens.pop() as string, binary(level + 1, depth)];
      if (right === 0n && (operator === '/' || operator === '%')) throw new Complaint('division by 0');
      value = BigInt.asIntN(64, BigInt(operators[operator]?.(value, right) ?? 0));
    }
    return value;
  }

  const value = binary(0, 0);
  if (tokens.length > 0) throw wrong();
  return value;
}
