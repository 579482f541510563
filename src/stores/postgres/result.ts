import { bodyOf, type Column, frameEnd, readColumns, readList, readValues, SqlError } from './frames.ts';

/** Idle, in a transaction, or in a failed one. */
export type Status = 'I' | 'T' | 'E';

/** What one statement came to. */
export interface Result {
  /** Absent when the statement returns no rows. */
  columns?: Column[];
  parameterTypes?: number[];
  /** DataRow messages, end to end. */
  rows?: Buffer;
  /** The messages of a COPY TO STDOUT, from CopyOutResponse to CopyDone. */
  copied?: Buffer;
  /** NoticeResponse and ParameterStatus messages. */
  asides?: Buffer[];
  tag?: string;
  error?: SqlError;
}

export interface Reply extends Result {
  status: Status;
  notifications: Buffer[];
}

/** Sorts PGlite's messages. Rows stay in runs of bytes, since a result may have millions. */
export function readReply(bytes: Buffer): Reply {
  const asides: Buffer[] = [];
  const reply: Reply = { status: 'I', notifications: [], asides };
  const rows: Buffer[] = [];
  const copied: Buffer[] = [];
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    const type = String.fromCharCode(bytes[start] as number);
    do end = frameEnd(bytes, end);
    while ((type === 'D' || type === 'd') && bytes[end] === bytes[start]);
    const message = bytes.subarray(start, end);
    const body = bodyOf(message);
    if (type === 'D') rows.push(message);
    else if ('Hdc'.includes(type)) copied.push(message);
    else if (type === 'N' || type === 'S') asides.push(message);
    else if (type === 'A') reply.notifications.push(message);
    else if (type === 'T') reply.columns = readColumns(body);
    else if (type === 't') reply.parameterTypes = readList(body, () => body.i32());
    else if (type === 'C') reply.tag = body.terminated();
    else if (type === 'E') reply.error ??= SqlError.read(body);
    else if (type === 'Z') reply.status = String.fromCharCode(body.u8()) as Status;
  }
  if (rows.length > 0) reply.rows = rows.length === 1 ? rows[0] : Buffer.concat(rows);
  if (copied.length > 0) reply.copied = Buffer.concat(copied);
  return reply;
}

export function cellsOf({ rows }: Result, limit = Infinity): (Buffer | null)[][] {
  const cells: (Buffer | null)[][] = [];
  for (let at = 0; rows && at < rows.length && cells.length < limit; at = frameEnd(rows, at))
    cells.push(readValues(bodyOf(rows.subarray(at))));
  return cells;
}

/** The rows of one of our own queries, which have no nulls. */
export function textsOf(result: Result): string[][] {
  return cellsOf(result).map((row) => row.map(String));
}
