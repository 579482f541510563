// COPY FROM STDIN. The data is read whole before it reaches the store, so that a slow upload holds up nobody.
import { SqlError } from '../../../stores/postgres/frames.ts';
import { type Statement, tokensOf } from '../../../stores/postgres/statements.ts';
import { ByteWriter } from '../../../wire/byte-writer.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { copyResponse, type Wire } from './wire.ts';

const MAX_COPY_BYTES = 128 * 1024 * 1024;

/** A query with the columns that the COPY fills. */
export function copyTarget({ text, start, stdinAt = start }: Statement): string {
  const target = text.slice('copy'.length, stdinAt - start).replace(/^\s*binary\b/i, '');
  let open: number | undefined;
  let close: number | undefined;
  for (const { kind, value, start: at } of tokensOf(target)) {
    if (kind === 'symbol' && value === '(') open ??= at;
    if (kind === 'symbol' && value === ')') close = at;
  }
  return `SELECT ${open === undefined ? '*' : target.slice(open + 1, close)}\nFROM ${target.slice(0, open)}`;
}

function formatOf({ text, start, stdinAt = start, outline }: Statement): number {
  return outline.startsWith('copy binary ') || /\bbinary\b/i.test(text.slice(stdinAt - start)) ? 1 : 0;
}

export async function receiveCopy(wire: Wire, statement: Statement, columnCount: number): Promise<Buffer> {
  wire.write(copyResponse('G', columnCount, formatOf(statement)));
  await wire.flush();
  const data = new ByteWriter();
  for (;;) {
    const message = await wire.read();
    if (!message) throw new SqlError('08006', 'the connection ended during COPY');
    const { type, body } = message;
    if (type === 'c') return data.done();
    if (type === 'f')
      throw new SqlError('57014', `COPY from stdin failed: ${body.toString('utf8', 0, body.length - 1)}`);
    if (!'dHS'.includes(type)) throw new PeerFault('a message has no place in COPY');
    if (data.length + body.length > MAX_COPY_BYTES)
      throw new SqlError('54000', `a COPY can take ${MAX_COPY_BYTES / 2 ** 20} MB at most; send it in parts`);
    if (type === 'd') data.bytes(body);
  }
}
