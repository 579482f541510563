import type { StreamReader } from '../wire/stream-reader.ts';
import { isPrintable } from './bytes.ts';

const WAIT_FOR_REST_MS = 200;

/** How many bytes at the end begin a UTF-8 character without finishing it. */
function unfinished(bytes: Buffer): number {
  for (let back = 1; back <= 3; back++) {
    const byte = bytes.at(-back) ?? 0;
    if (byte < 0x80 || byte > 0xf4) return 0;
    if (byte >= 0xc2) return (byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : 2) > back ? back : 0;
  }
  return 0;
}

/** Reads chunks that do not end inside a character. Binary data that looks so is held up `waitMs` at most. */
export function wholeText(
  reader: Pick<StreamReader, 'read'>,
  waitMs = WAIT_FOR_REST_MS,
): () => Promise<Buffer | undefined> {
  let reading: Promise<Buffer | undefined> | undefined;
  let carried: Buffer | undefined;

  async function next(limitMs?: number): Promise<Buffer | undefined> {
    reading ??= reader.read();
    let timer: NodeJS.Timeout | undefined;
    const late = limitMs && new Promise<'late'>((resolve) => (timer = setTimeout(resolve, limitMs, 'late')));
    const chunk = await (late ? Promise.race([reading, late]) : reading);
    clearTimeout(timer);
    if (chunk === 'late') return undefined;
    reading = undefined;
    return chunk;
  }

  return async () => {
    for (;;) {
      const more = await next(carried && waitMs);
      const bytes = carried && more ? Buffer.concat([carried, more]) : (carried ?? more);
      carried = undefined;
      const cut = bytes && more ? bytes.length - unfinished(bytes) : undefined;
      if (!bytes || cut === undefined || cut === bytes.length || !isPrintable(bytes.subarray(0, cut))) return bytes;
      carried = bytes.subarray(cut);
      if (cut > 0) return bytes.subarray(0, cut);
    }
  };
}
