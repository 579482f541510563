// Opens a name for reading or writing: a file of the store, or one of the few devices.
import { randomBytes } from 'node:crypto';
import { FileError } from '../tree/file-error.ts';
import { cleanPath } from '../tree/paths.ts';
import type { Context } from './context.ts';
import { Input, type Sink } from './streams.ts';

const CHUNK_BYTES = 64 * 1024;
const ENDLESS = new Map<string, (size: number) => Buffer>([
  ['/dev/zero', (size) => Buffer.alloc(size)],
  ['/dev/random', randomBytes],
  ['/dev/urandom', randomBytes],
]);

export function pathOf(name: string, { state }: Context): string {
  if (name === '') throw new FileError('not_found');
  return cleanPath(name, state.folder);
}

export async function openInput(name: string, context: Context): Promise<{ input: Input; close(): void }> {
  const { budget, files } = context;
  const path = pathOf(name, context);
  const endless = ENDLESS.get(path);
  if (path === '/dev/null') return { input: Input.of(), close() {} };
  if (path === '/dev/stdin') return { input: context.stdin, close() {} };
  const reader = endless ? undefined : await files.read(path);
  let at = 0;
  const input = new Input(async () => {
    if (endless) budget.make(CHUNK_BYTES);
    const chunk = endless?.(CHUNK_BYTES) ?? reader?.read(at, CHUNK_BYTES);
    if (!chunk?.length) return undefined;
    at += chunk.length;
    await budget.move(chunk.length);
    return chunk;
  });
  return { input, close: () => reader?.close() };
}

export interface Output {
  sink: Sink;
  /** Puts the file in place, unless a write has failed. */
  keep(): Promise<void>;
  discard(): void;
}

export async function openOutput(name: string, appends: boolean, context: Context): Promise<Output> {
  const { budget, files } = context;
  const path = pathOf(name, context);
  const device = { '/dev/null': () => {}, '/dev/stdout': context.stdout, '/dev/stderr': context.stderr }[path];
  if (device) return { sink: device, async keep() {}, discard() {} };
  const draft = await files.upload(path, { appends });
  let isSpoilt = false;
  return {
    sink(bytes) {
      try {
        draft.write(bytes);
      } catch (error) {
        isSpoilt = true;
        throw error;
      }
    },
    async keep() {
      await budget.move(draft.size);
      if (!isSpoilt) await files.write(path, draft);
    },
    discard: () => draft.discard(),
  };
}
