// Commands that change files.
import { FileError } from '../../tree/file-error.ts';
import { childOf, isInside, nameOf } from '../../tree/paths.ts';
import type { Builtin, Call } from '../call.ts';
import { Complaint } from '../context.ts';
import { walk } from './listings.ts';

const CLASSES: Record<string, number> = { u: 0o700, g: 0o070, o: 0o007, a: 0o777 };
const RIGHTS: Record<string, number> = { r: 0o444, w: 0o222, x: 0o111 };

function operands({ args }: Call, least = 1): string[] {
  if (args.length < least) throw new Complaint('missing operand');
  return args;
}

/** Gives `work` each source, and the path that it is to have. */
async function eachMove(call: Call, work: (from: string, to: string) => Promise<void>): Promise<void> {
  const name = operands(call, 2).at(-1) as string;
  const [sources, target] = [call.args.slice(0, -1), call.path(name)];
  const isFolder = (await call.context.files.find(target))?.isFolder;
  if (!isFolder && sources.length > 1) throw new Complaint(`target '${name}' is not a directory`);
  await call.each(sources, (source) => {
    const from = call.path(source);
    const to = isFolder && !/(^|\/)\.$/.test(source) ? childOf(target, nameOf(from)) : target;
    return from === to || isInside(to, from) ? call.fail(`cannot put '${source}' in itself`) : work(from, to);
  });
}

function changedMode(mode: number, written: string): number {
  if (/^[0-7]{1,4}$/.test(written)) return Number.parseInt(written, 8);
  const bits = (letters: string, table: Record<string, number>): number =>
    [...letters].reduce((sum, letter) => sum | (table[letter] ?? 0), 0);
  return written.split(',').reduce((result, clause) => {
    const [, who, operator, rights = ''] = /^([ugoa]*)([-+=])([rwx]*)$/.exec(clause) ?? [];
    if (!operator || written.length > 64) throw new Complaint(`invalid mode: '${written}'`);
    const mask = who ? bits(who, CLASSES) : 0o755;
    const given = mask & bits(rights, RIGHTS);
    return operator === '-' ? result & ~given : (operator === '=' ? result & ~mask : result) | given;
  }, mode);
}

export const FILES: Record<string, Builtin> = {
  async mkdir(call) {
    const parents = Boolean(call.options('p').p);
    await call.each(operands(call), (name) => call.context.files.makeFolder(call.path(name), { parents }));
  },
  async rmdir(call) {
    call.options('');
    await call.each(operands(call), (name) => call.context.files.remove(call.path(name), { only: 'folder' }));
  },
  async rm(call) {
    const { r, R, f } = call.options('rRf');
    await call.each(operands(call, f ? 0 : 1), async (name) => {
      if (/(^|\/)\.\.?\/?$/.test(name)) return call.fail(`refusing to remove '${name}'`);
      await call.context.files
        .remove(call.path(name), r || R ? { recursive: true } : { only: 'file' })
        .catch((error) => {
          if (!(f && error instanceof FileError && error.problem === 'not_found')) throw error;
        });
    });
  },
  async touch(call) {
    const { c } = call.options('cam');
    const { files } = call.context;
    await call.each(operands(call), async (name) => {
      const path = call.path(name);
      if (await files.find(path)) files.change(path, { modifiedMs: Date.now() });
      else if (!c) await files.write(path, await files.upload(path));
    });
  },
  async mv(call) {
    call.options('f');
    await eachMove(call, (from, to) => call.context.files.rename(from, to));
  },
  async cp(call) {
    const { r, R, a, p } = call.options('rRapf');
    const { files, budget } = call.context;
    await eachMove(call, (from, to) =>
      walk(call, from, async (path, { isFolder, mode, modifiedMs, size }) => {
        const copy = to + path.slice(from.length);
        if (isFolder && !(r || R || a)) throw new FileError('is_folder');
        if (isFolder) return (await files.find(copy))?.isFolder || files.makeFolder(copy);
        await budget.move(size);
        const reader = await files.read(path);
        const write = (): Promise<void> => files.write(copy, reader, { mode, ...((a || p) && { modifiedMs }) });
        await call.each([copy], write).finally(() => reader.close());
      }),
    );
  },
  async chmod(call) {
    const [written = '', ...names] = operands(call, 2).filter((word) => word !== '-R');
    const change = (name: string, { mode }: { mode: number }): void =>
      call.context.files.change(call.path(name), { mode: changedMode(mode, written) });
    await call.each(names, (name) => walk(call, name, change, call.args.includes('-R') ? Infinity : 0));
  },
};
