// A message as a tree of parts (RFC 2046). Each part keeps its exact bytes, which IMAP serves and counts.
import type { Bytes } from './encodings.ts';
import {
  type Field,
  fieldsOf,
  fieldValue,
  type Parameters,
  parameter,
  splitMessage,
  withParameters,
} from './headers.ts';

/** Past these, a part is opaque bytes. */
const MAX_DEPTH = 32;
const MAX_PARTS = 1000;
/** Lines in one multipart that start like its boundary. */
const MAX_CANDIDATES = 10_000;
/** The headers of one message's parts, in all. */
const MAX_READ_BYTES = 1024 * 1024;

export interface Part {
  header: Bytes;
  body: Bytes;
  fields: Field[];
  /** In lower case, as are `subtype` and `encoding`. */
  type: string;
  subtype: string;
  parameters: Parameters;
  encoding: string;
  /** A multipart has at least one. */
  children: Part[];
  /** What a message/rfc822 part holds. */
  message?: Part;
}

/** The last piece runs to the end when there would be more than `most`. */
function piecesOf(body: Bytes, boundary: Bytes, most: number): Bytes[] {
  const delimiter = `--${boundary}`;
  // The runtime's search is linear only for short patterns.
  const lineAfter = (from: number): number => {
    const at = body.indexOf(`\r\n${delimiter.slice(0, 100)}`, from);
    return at < 0 ? -1 : at + 2;
  };
  const ending = /(--)?[ \t]{0,200}(?=\r\n|$)/y;
  const pieces: Bytes[] = [];
  let start: number | undefined;
  for (let at = 0, left = MAX_CANDIDATES; at >= 0 && left-- > 0 && pieces.length + 1 < most; at = lineAfter(at)) {
    ending.lastIndex = at + delimiter.length;
    const found = body.startsWith(delimiter, at) && ending.exec(body);
    if (!found) continue;
    if (start !== undefined) pieces.push(body.slice(start, at - 2));
    if (found[1]) return pieces;
    start = ending.lastIndex + 2;
  }
  return start === undefined ? pieces : [...pieces, body.slice(start)];
}

export function parseMessage(raw: Bytes): Part {
  let partsLeft = MAX_PARTS;
  let bytesLeft = MAX_READ_BYTES;
  const read = (bytes: Bytes, depth: number, usualType = 'text/plain'): Part => {
    const { header, body } = splitMessage(bytes);
    const fields = fieldsOf(header.slice(0, Math.max(bytesLeft, 0)));
    bytesLeft -= header.length;
    const { main, parameters } = withParameters(fieldValue(fields, 'content-type') ?? '');
    const [type = '', subtype = ''] = (/^[!-.0-~]+\/[!-.0-~]+$/.test(main) ? main.toLowerCase() : usualType).split('/');
    const encoding = withParameters(fieldValue(fields, 'content-transfer-encoding') ?? '').main.toLowerCase() || '7bit';
    const part: Part = { header, body, fields, type, subtype, parameters, encoding, children: [] };
    const isMessage = type === 'message' && subtype === 'rfc822';
    if (type !== 'multipart' && !isMessage) return part;
    if (depth >= MAX_DEPTH || partsLeft < 2) return { ...part, type: 'application', subtype: 'octet-stream' };
    if (isMessage) {
      partsLeft--;
      return { ...part, message: read(body, depth + 1) };
    }
    const boundary = parameter(parameters, 'boundary');
    const pieces = boundary ? piecesOf(body, boundary, partsLeft) : [];
    partsLeft -= pieces.length;
    const childType = subtype === 'digest' ? 'message/rfc822' : undefined;
    const children = pieces.map((piece) => read(piece, depth + 1, childType));
    return { ...part, children: children.length > 0 ? children : [read('', depth + 1)] };
  };
  return read(raw, 0);
}
