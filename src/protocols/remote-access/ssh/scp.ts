// The far end of the original scp, which a client starts as `scp -t` to upload or `scp -f` to download.
import { oneLine } from '../../../base/text.ts';
import { Call } from '../../../stores/shell/call.ts';
import { Complaint, type Context } from '../../../stores/shell/context.ts';
import { readLine } from '../../../stores/shell/reading.ts';
import { RUNNER } from '../../../stores/shell/run.ts';
import { fromRaw } from '../../../stores/shell/streams.ts';
import type { Script } from '../../../stores/shell/tree.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { childOf, isName, nameOf } from '../../../stores/tree/paths.ts';
import type { Entry, Traits } from '../../../stores/tree/store.ts';

const OK = '\0';

/** The command line, if it is one that an scp client sends. */
export function scpLine(command: string): Script | undefined {
  const { script, words = [] } = readLine(command);
  return words[0] === 'scp' && words.some((word) => /^-[a-z]{0,8}[tf][a-z]{0,8}$/.test(word)) ? script : undefined;
}

/** The client prints it and goes on. */
function warn(call: Call, message: string): Promise<void> {
  call.status = 1;
  return call.print(`\x01scp: ${oneLine(message)}\n`);
}

async function orWarn(call: Call, path: string, work: () => Promise<unknown>): Promise<void> {
  await work().catch((error: unknown) => {
    if (!(error instanceof FileError)) throw error;
    return warn(call, `${path}: ${error.message}`);
  });
}

/** False when the other end has reported a failure. */
async function isAcknowledged({ context: { stdin } }: Call): Promise<boolean> {
  const chunk = await stdin.read();
  if (!chunk) throw new Complaint('lost connection');
  stdin.unread(chunk.subarray(1));
  if (chunk[0] !== 0) await stdin.line();
  return chunk[0] === 0;
}

async function receiveFile(call: Call, path: string, size: number, traits: Partial<Traits>): Promise<void> {
  const { files, stdin } = call.context;
  const draft = await files.upload(path);
  try {
    // Claiming the space first refuses a file that is too large before it is sent.
    draft.truncate(size);
    await call.print(OK);
    let failure: unknown;
    for (let at = 0; at < size; ) {
      const chunk = await stdin.read();
      if (!chunk) throw new Complaint('lost connection');
      stdin.unread(chunk.subarray(size - at));
      try {
        if (!failure) draft.write(chunk.subarray(0, size - at), at);
      } catch (error) {
        failure = error;
      }
      at += chunk.length;
    }
    const isWhole = await isAcknowledged(call);
    if (failure) throw failure;
    if (isWhole) await files.write(path, draft, traits);
    else call.status = 1;
    await call.print(OK);
  } finally {
    draft.discard();
  }
}

async function receive(call: Call, target: string, needsFolder: boolean): Promise<void> {
  const { files, stdin, budget } = call.context;
  const intoFolder = (await files.find(target))?.isFolder;
  const folders: { path: string; modifiedMs: number | undefined }[] = [];
  let modifiedMs: number | undefined;
  if (needsFolder && !intoFolder) throw new FileError('not_folder');
  await call.print(OK);
  for (let raw = await stdin.line(); raw !== undefined; raw = await stdin.line()) {
    await budget.step();
    const line = fromRaw(raw);
    const [, kind, mode = '', size, name = ''] = /^([CD])([0-7]{4}) (\d{1,15}) (.*)\n$/.exec(line) ?? [];
    const [, seconds] = /^T(\d{1,12}) \d+ \d+ \d+\n$/.exec(line) ?? [];
    const left = line === 'E\n' ? folders.pop() : undefined;
    if (left) files.change(left.path, { modifiedMs: left.modifiedMs });
    if (line[0] === '\x01' || line[0] === '\x02') call.status = 1;
    else if (seconds || left) await call.print(OK);
    else if (!kind) throw new Complaint('protocol error: unexpected message');
    else if (!isName(name)) throw new Complaint('error: unexpected filename');
    else {
      const folder = folders.at(-1)?.path ?? (intoFolder ? target : undefined);
      const path = folder ? childOf(folder, name) : target;
      await orWarn(call, path, async () => {
        if (kind === 'C') return receiveFile(call, path, Number(size), { mode: Number.parseInt(mode, 8), modifiedMs });
        if (!(await files.find(path))?.isFolder) await files.makeFolder(path);
        folders.push({ path, modifiedMs });
        return call.print(OK);
      });
    }
    modifiedMs = seconds ? Number(seconds) * 1000 : undefined;
  }
}

async function send(call: Call, path: string, entry: Entry, options: Record<string, unknown>): Promise<void> {
  const { files, budget } = call.context;
  const tell = async (line: string): Promise<boolean> => {
    await call.print(line);
    return isAcknowledged(call);
  };
  await budget.step();
  if (entry.isFolder && !options.r) return warn(call, `${path}: not a regular file`);
  const children = entry.isFolder ? await files.list(path) : [];
  const reader = entry.isFolder ? undefined : await files.read(path);
  try {
    const seconds = Math.floor(entry.modifiedMs / 1000);
    if (options.p && !(await tell(`T${seconds} 0 ${seconds} 0\n`))) return;
    const mode = entry.mode.toString(8).padStart(4, '0');
    if (!(await tell(`${reader ? 'C' : 'D'}${mode} ${reader?.size ?? 0} ${nameOf(path) || '.'}\n`))) return;
    for await (const chunk of reader?.stream() ?? []) {
      budget.signal.throwIfAborted();
      await call.context.stdout(chunk);
    }
    for (const child of children) {
      const inner = childOf(path, child.name);
      await orWarn(call, inner, () => send(call, inner, child, options));
    }
    await tell(reader ? OK : 'E\n');
  } finally {
    reader?.close();
  }
}

export async function runScp(words: readonly string[], context: Context): Promise<number> {
  const call = new Call(words, context, RUNNER);
  try {
    const options = call.options('tfrpdvq');
    const [target = '.'] = call.args;
    if (options.t) await orWarn(call, target, async () => receive(call, call.path(target), Boolean(options.d)));
    else if (await isAcknowledged(call)) {
      for (const name of call.args)
        await orWarn(call, name, async () =>
          send(call, call.path(name), await context.files.stat(call.path(name)), options),
        );
    }
  } catch (error) {
    if (!(error instanceof Complaint)) throw error;
    await warn(call, error.message);
  }
  return call.status;
}
