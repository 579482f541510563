import { expect, test } from 'vitest';
import { OverLimit, PeerFault } from '../../src/wire/fault.ts';
import { StreamReader } from '../../src/wire/stream-reader.ts';

const FRAME = { lengthBytes: 2, maxBytes: 3 };
const LINE = { maxBytes: 3 };

function reader(...chunks) {
  return new StreamReader(async () => (chunks.length > 0 ? Buffer.from(chunks.shift()) : undefined));
}

test('reads lines and frames the same wherever the input is split', async () => {
  const input = Buffer.from('aé\r\n\n\0\x03abc\0\0end');
  const splits = Array.from(input, (_, cut) => [input.subarray(0, cut), input.subarray(cut)]);
  for (const chunks of [...splits, Array.from(input, (byte) => [byte])]) {
    const stream = reader(...chunks);
    const line = () => stream.readLine(LINE);
    const frame = async () => String(await stream.readFrame(FRAME));
    const read = [await line(), await line(), await frame(), await frame(), await line(), await line()];
    expect(read).toEqual(['aé', '', 'abc', '', 'end', undefined]);
  }
});

test('refuses a long line before its end, and a long frame before its body', async () => {
  await expect(reader('ab', 'cd').readLine(LINE)).rejects.toThrow(OverLimit);
  await expect(reader('\0\x04').readFrame(FRAME)).rejects.toThrow(OverLimit);
});

test.for(['\0', '\0\x02', '\0\x02a'])("input that ends at %j is the peer's fault", async (input) => {
  await expect(reader(input).readFrame(FRAME)).rejects.toThrow(PeerFault);
});
