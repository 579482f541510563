// Server-sent events, as the WHATWG HTML standard has them in section 9.2.
import { OverLimit } from './fault.ts';

const LF = 0x0a;
const CR = 0x0d;

interface StreamEvent {
  event?: string;
  id?: string;
  data: string;
  /** Milliseconds for a client to wait before it reconnects. */
  retry?: number;
}

/** A line break in `event` or `id` would start another field, so it is left out. */
export function writeEvent({ event, id, data, retry }: StreamEvent): string {
  const lines = data.split(/\r\n|\r|\n/).map((line) => `data: ${line}\n`);
  if (retry !== undefined) lines.unshift(`retry: ${Math.max(0, Math.trunc(retry))}\n`);
  if (id !== undefined) lines.unshift(`id: ${id.replace(/[\r\n\0]/g, '')}\n`);
  if (event) lines.unshift(`event: ${event.replace(/[\r\n]/g, '')}\n`);
  return `${lines.join('')}\n`;
}

type Chunks = AsyncIterable<Buffer> | Iterable<Buffer>;

/** The lines that are ended, by CR, LF or both. */
async function* linesOf(chunks: Chunks, maxBytes: number): AsyncGenerator<Buffer> {
  let parts: Buffer[] = [];
  let [bytes, previous] = [0, 0];
  for await (const chunk of chunks) {
    let start = 0;
    for (let at = 0; at < chunk.length; previous = chunk[at++] as number) {
      const byte = chunk[at];
      if (byte !== CR && byte !== LF) continue;
      if (byte === CR || previous !== CR) yield Buffer.concat([...parts, chunk.subarray(start, at)]);
      [parts, bytes, start] = [[], 0, at + 1];
    }
    bytes += chunk.length - start;
    if (bytes > maxBytes) throw new OverLimit(`an event is over ${maxBytes} bytes`);
    if (parts.push(chunk.subarray(start)) === 4096) parts = [Buffer.concat(parts)];
  }
}

/**
 * Each whole event, of up to `maxBytes` with its field names. `id` and `retry` are the last that the stream gave,
 * in this event or before it. A block with no data is no event, and neither is one that the stream's end cuts off.
 */
export async function* readEvents(chunks: Chunks, maxBytes: number): AsyncGenerator<StreamEvent> {
  const lasting: Pick<StreamEvent, 'id' | 'retry'> = {};
  let data: string[] = [];
  let [event, bytes, isFirst] = ['', 0, true];
  for await (const raw of linesOf(chunks, maxBytes)) {
    const line = isFirst ? raw.toString().replace(/^\ufeff/, '') : raw.toString();
    isFirst = false;
    if (line === '') {
      if (data.length > 0) yield { ...(event && { event }), ...lasting, data: data.join('\n') };
      [data, event, bytes] = [[], '', 0];
      continue;
    }
    const colon = line.includes(':') ? line.indexOf(':') : line.length;
    const [name, value] = [line.slice(0, colon), line.slice(colon + 1).replace(/^ /, '')];
    if (name !== '') bytes += raw.length;
    if (bytes > maxBytes) throw new OverLimit(`an event is over ${maxBytes} bytes`);
    if (name === 'data') data.push(value);
    else if (name === 'event') event = value;
    else if (name === 'id' && !value.includes('\0')) lasting.id = value;
    else if (name === 'retry' && /^\d+$/.test(value)) lasting.retry = Number(value);
  }
}
