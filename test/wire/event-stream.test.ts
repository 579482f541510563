import { describe, expect, it } from 'vitest';
import { readEvents, writeEvent } from '../../src/wire/event-stream.ts';

async function read(text, { maxBytes = 1024, step = Infinity } = {}) {
  const bytes = Buffer.from(text);
  const chunks = [];
  for (let at = 0; at < bytes.length; at += step) chunks.push(bytes.subarray(at, at + step));
  const events = [];
  for await (const event of readEvents(chunks, maxBytes)) events.push(event);
  return events;
}

describe('an event stream', () => {
  it.each([Infinity, 1])('is read with any line ending, in pieces of %d bytes', async (step) => {
    const text =
      '\ufeffevent: a\r\nid: 1\rdata:é\ndata:  two\r\n\r\n: note\n\nretry: 5\nretry: x\n\ndata\n\nid\ndata: b\r\rdata: cut';
    expect(await read(text, { step })).toEqual([
      { event: 'a', id: '1', data: 'é\n two' },
      { id: '1', retry: 5, data: '' },
      { id: '', retry: 5, data: 'b' },
    ]);
  });

  it('keeps line breaks from starting a field', async () => {
    const text = writeEvent({ event: 'a\ndata: x', id: '1\r\n', data: 'b\r\n\nevent: c', retry: 10 });
    expect(await read(text)).toEqual([{ event: 'adata: x', id: '1', retry: 10, data: 'b\n\nevent: c' }]);
  });

  it('limits an event, and not the stream or its comments', async () => {
    await expect(read('data: 12345\n'.repeat(3), { maxBytes: 30 })).rejects.toThrow('over 30 bytes');
    await expect(read('x'.repeat(31), { maxBytes: 30, step: 1 })).rejects.toThrow('over 30 bytes');
    expect(await read(`${': ping\n'.repeat(9)}${'data: 12345\n\n'.repeat(9)}`, { maxBytes: 30 })).toHaveLength(9);
  });
});
