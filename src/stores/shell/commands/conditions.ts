import type { Entry } from '../../tree/store.ts';
import type { Builtin, Call } from '../call.ts';
import { Complaint, Unsupported } from '../context.ts';

const MAX_OPERANDS = 64;
const OF_FILES = new Map<string, (entry: Entry) => unknown>([
  ['-e', () => true],
  ['-f', ({ isFolder }) => !isFolder],
  ['-d', ({ isFolder }) => isFolder],
  ['-s', ({ isFolder, size }) => isFolder || size],
  ['-r', () => true],
  ['-w', () => true],
  ['-x', ({ mode }) => mode & 0o111],
  ['-L', () => false],
  ['-h', () => false],
]);
/** The signs of a difference for which each holds. */
const OF_NUMBERS = new Map(
  Object.entries({ '-eq': [0], '-ne': [-1, 1], '-lt': [-1], '-le': [-1, 0], '-gt': [1], '-ge': [0, 1] }),
);

function integer(text: string): number {
  if (!/^[-+]?\d+$/.test(text.trim())) throw new Complaint(`${text}: integer expression expected`, 2);
  return Number(text);
}

async function holds(args: readonly string[], call: Call): Promise<boolean> {
  const [first = '', second = '', third = ''] = args;
  if (args.length < 2) return first !== '';
  if (args.length === 3) {
    if (['=', '==', '!='].includes(second)) return (first === third) !== (second === '!=');
    const signs = OF_NUMBERS.get(second);
    if (signs) return signs.includes(Math.sign(integer(first) - integer(third)));
  }
  for (const joint of ['-o', '-a']) {
    const at = args.indexOf(joint, 1);
    if (at < 0 || args.length < 3) continue;
    const left = await holds(args.slice(0, at), call);
    return left === (joint === '-o') ? left : holds(args.slice(at + 1), call);
  }
  if (first === '!') return !(await holds(args.slice(1), call));
  if (args.length === 2 && (first === '-n' || first === '-z')) return (second === '') === (first === '-z');
  const ofFile = args.length === 2 && OF_FILES.get(first);
  if (!ofFile) throw new Unsupported(`${args.length === 2 ? first : second}: operator expected`);
  const entry = second && (await call.context.files.find(call.path(second)));
  return Boolean(entry && ofFile(entry));
}

async function test(call: Call): Promise<void> {
  if (call.args.length > MAX_OPERANDS) throw new Complaint('too many arguments', 2);
  call.status = Number(!(await holds(call.args, call)));
}

export const CONDITIONS: Record<string, Builtin> = {
  test,
  '[': (call) => (call.args.pop() === ']' ? test(call) : call.fail("missing `]'", 2)),
};
