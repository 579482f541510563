import { createHash } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { open, rename, rm, stat } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { codeOf, messageOf, RunError } from '../../base/errors.ts';
import { fileProblem } from '../../base/files.ts';
import type { HubFile } from './catalogue.ts';

const STALL_TIMEOUT_MS = 120_000;
const MAX_FRUITLESS_TRIES = 3;

/** The hub answers, and does not serve this file to us. */
export class NotServed extends RunError {}

async function sizeOf(path: string): Promise<number> {
  return (await stat(path).catch(() => undefined))?.size ?? 0;
}

/** Appends to `partial` from where it ends. */
async function fetchRest(
  url: string,
  partial: string,
  total: number,
  progress: (bytes: number) => void,
  signal: AbortSignal,
): Promise<void> {
  const have = await sizeOf(partial);
  const stalled = new AbortController();
  const timer = setTimeout(() => stalled.abort(new Error('the download stalled')), STALL_TIMEOUT_MS);
  try {
    const response = await fetch(url, {
      headers: { 'accept-encoding': 'identity', ...(have > 0 && { range: `bytes=${have}-` }) },
      signal: AbortSignal.any([signal, stalled.signal]),
    });
    if (!response.ok || !response.body) {
      await response.body?.cancel();
      if ([401, 403, 404, 451].includes(response.status)) throw new NotServed(`${url} answers ${response.status}`);
      throw new Error(`status ${response.status}`);
    }
    // A server that ignores the range sends the whole file again.
    let bytes = response.status === 206 ? have : 0;
    const file = await open(partial, bytes > 0 ? 'a' : 'w');
    try {
      for await (const chunk of response.body as AsyncIterable<Uint8Array>) {
        await file.writeFile(chunk);
        bytes += chunk.length;
        if (bytes > total) break;
        timer.refresh();
        progress(bytes);
      }
    } finally {
      await file.close();
    }
  } finally {
    clearTimeout(timer);
  }
}

/** Downloads to `path`, resuming an earlier try. The file appears only once its checksum is right. */
export async function download(
  url: string,
  path: string,
  expected: HubFile,
  progress: (bytes: number) => void,
  signal: AbortSignal,
): Promise<void> {
  if (existsSync(path)) return;
  const partial = `${path}.partial`;
  for (let most = await sizeOf(partial), fruitless = 0; most < expected.bytes; ) {
    let cause = 'the connection ended early';
    await fetchRest(url, partial, expected.bytes, progress, signal).catch((error: unknown) => {
      signal.throwIfAborted();
      if (error instanceof NotServed) throw error;
      if (codeOf(error) === 'ENOSPC') throw new RunError(`Cannot write ${partial}: ${fileProblem(error)}.`);
      cause = codeOf(error) ?? messageOf(error);
    });
    const have = await sizeOf(partial);
    fruitless = have > most ? 0 : fruitless + 1;
    if (fruitless === MAX_FRUITLESS_TRIES) {
      throw new RunError(`Cannot download ${url} (${cause}). Run it again to resume, or set HF_ENDPOINT to a mirror.`);
    }
    most = Math.max(most, have);
  }
  const hash = createHash('sha256');
  await pipeline(createReadStream(partial, { highWaterMark: 1 << 20 }), hash, { signal });
  if (hash.digest('hex') !== expected.sha256) {
    await rm(partial);
    throw new RunError(`${url} failed its checksum and was deleted. Run it again to download it afresh.`);
  }
  await rename(partial, path);
}
