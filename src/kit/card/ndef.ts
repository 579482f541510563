// The NFC Data Exchange Format, with its text and URI record types.
import { z } from 'zod';
import { oneLine } from '../../base/text.ts';
import { ByteReader } from '../../wire/byte-reader.ts';
import { ByteWriter } from '../../wire/byte-writer.ts';
import { PeerFault } from '../../wire/fault.ts';
import { describeBytes, encodingField, toBytes } from '../bytes.ts';
import { checked, hidden, Invalid } from '../vocabulary.ts';

const MAX_RECORDS = 256;
const [BEGIN, END, CHUNKED, SHORT, HAS_ID] = [0x80, 0x40, 0x20, 0x10, 0x08];
const [EMPTY, WELL_KNOWN, MEDIA, UNCHANGED] = [0, 1, 2, 6];
const UTF16 = 0x80;

/** A URI's first byte is a place in this list. */
const PREFIXES = `,http://www.,https://www.,http://,https://,tel:,mailto:,ftp://anonymous:anonymous@,ftp://ftp.,ftps://,
  sftp://,smb://,nfs://,ftp://,dav://,news:,telnet://,imap:,rtsp://,urn:,pop:,sip:,sips:,tftp:,btspp://,btl2cap://,
  btgoep://,tcpobex://,irdaobex://,file://,urn:epc:id:,urn:epc:tag:,urn:epc:pat:,urn:epc:raw:,urn:epc:,urn:nfc:`.split(
  /,\s*/,
);

const latin1 = z.string().regex(/^[^\u0100-\uffff]{0,255}$/, 'must be at most 255 Latin-1 characters');

const recordFields = {
  uri: z.string().optional(),
  text: z.string().optional(),
  language: hidden(
    z
      .string()
      .regex(/^[\w-]{0,63}$/, 'must be like en or en-GB')
      .optional()
      .describe('The default is en.'),
  ),
  mime_type: latin1.optional(),
  data: z.string().optional().describe('What a record with a mime_type holds.'),
  encoding: hidden(encodingField.clone()),
  tnf: hidden(z.int().min(0).max(5).optional().describe('For any other record: its type name format.')),
  record_type: hidden(latin1.optional()),
  id: hidden(latin1.optional()),
};

export type NdefRecord = z.output<z.ZodObject<typeof recordFields>>;

function checkRecord({ uri, text, mime_type, tnf, data, encoding }: NdefRecord): void {
  if ([uri, text, mime_type, tnf].filter((one) => one !== undefined).length !== 1)
    throw new Invalid([], 'must have just one of uri, text, mime_type and tnf');
  if (data !== undefined && (uri ?? text) !== undefined) throw new Invalid(['data'], 'goes with a mime_type or a tnf');
  if (mime_type === '') throw new Invalid(['mime_type'], 'must be like text/plain');
  toBytes(data ?? '', encoding);
}

export const recordsField = z
  .array(checked(recordFields, checkRecord))
  .max(MAX_RECORDS)
  .describe('NDEF records. Each is {uri}, {text} or {mime_type, data}.');

function partsOf(record: NdefRecord): [tnf: number, type: string, payload: Buffer] {
  const { uri, text, language = 'en', mime_type, tnf = MEDIA, record_type = '', data = '', encoding } = record;
  if (text !== undefined) return [WELL_KNOWN, 'T', new ByteWriter().sized(1, Buffer.from(language)).bytes(text).done()];
  if (uri === undefined) return [tnf, mime_type ?? record_type, toBytes(data, encoding)];
  const prefix = PREFIXES.reduce((best, one) => (uri.startsWith(one) && one.length > best.length ? one : best));
  return [WELL_KNOWN, 'U', new ByteWriter().u8(PREFIXES.indexOf(prefix)).bytes(uri.slice(prefix.length)).done()];
}

/** A message needs a record, so with none it has the empty one. */
export function buildNdef(records: readonly NdefRecord[]): Buffer {
  if (records.length === 0) return buildNdef([{ tnf: EMPTY }]);
  const message = new ByteWriter();
  for (const [at, record] of records.entries()) {
    const [tnf, type, payload] = partsOf(record);
    const { id = '' } = record;
    const isShort = payload.length < 256;
    const place = (at === 0 ? BEGIN : 0) | (at === records.length - 1 ? END : 0);
    message.u8(place | (isShort ? SHORT : 0) | (id ? HAS_ID : 0) | tnf).u8(type.length);
    if (isShort) message.u8(payload.length);
    else message.i32(payload.length);
    if (id) message.u8(id.length);
    message.bytes(Buffer.from(type + id, 'latin1')).bytes(payload);
  }
  return message.done();
}

function readText(payload: Buffer): NdefRecord {
  const reader = new ByteReader(payload);
  const status = reader.u8();
  const language = reader.bytes(status & 0x3f).toString('latin1');
  const text = reader.bytes();
  if (!(status & UTF16)) return { text: text.toString(), language };
  if (text.length % 2) throw new PeerFault('a text record has half a UTF-16 character');
  const little = text[0] === 0xff && text[1] === 0xfe ? text : Buffer.from(text).swap16();
  return { text: little.toString('utf16le').replace(/^\ufeff/, ''), language };
}

function recordOf(tnf: number, type: string, payload: Buffer): NdefRecord {
  if (tnf >= UNCHANGED) throw new PeerFault('an NDEF record has no type');
  if (tnf === WELL_KNOWN && type === 'T') return readText(payload);
  if (tnf === WELL_KNOWN && type === 'U')
    return { uri: (PREFIXES[payload[0] ?? 0] ?? '') + payload.toString('utf8', 1) };
  const { data, encoding } = describeBytes(payload);
  return { ...(tnf === MEDIA && type ? { mime_type: type } : { tnf, record_type: type }), data, encoding };
}

/** Chunks are joined. It throws a PeerFault for what is no NDEF message. */
export function readNdef(message: Buffer): NdefRecord[] {
  const reader = new ByteReader(message);
  const records: NdefRecord[] = [];
  const next = (): { flags: number; type: string; id: string; payload: Buffer } => {
    const isFirst = reader.remaining === message.length;
    const [flags, typeLength] = [reader.u8(), reader.u8()];
    if (Boolean(flags & BEGIN) !== isFirst) throw new PeerFault('an NDEF message must begin with its first record');
    const length = flags & SHORT ? reader.u8() : reader.i32();
    const idLength = flags & HAS_ID ? reader.u8() : 0;
    const [type, id] = [reader.bytes(typeLength).toString('latin1'), reader.bytes(idLength).toString('latin1')];
    return { flags, type, id, payload: reader.bytes(length) };
  };
  for (let isOver = message.length === 0; !isOver; ) {
    if (records.length === MAX_RECORDS) throw new PeerFault(`an NDEF message has over ${MAX_RECORDS} records`);
    const first = next();
    const payloads = [first.payload];
    let last = first;
    while (last.flags & CHUNKED) {
      last = next();
      if ((last.flags & 7) !== UNCHANGED) throw new PeerFault('an NDEF record breaks off between two chunks');
      payloads.push(last.payload);
    }
    records.push({
      ...recordOf(first.flags & 7, first.type, Buffer.concat(payloads)),
      ...(first.id && { id: first.id }),
    });
    isOver = Boolean(last.flags & END);
  }
  return records.length === 1 && records[0]?.tnf === EMPTY ? [] : records;
}

/** A line a record. */
export function showNdef(records: readonly NdefRecord[]): string {
  const line = ({ uri, text, mime_type, tnf, record_type, data }: NdefRecord): string =>
    uri !== undefined
      ? `uri: ${uri}`
      : text !== undefined
        ? `text: ${text}`
        : `${mime_type ?? (record_type || `tnf ${tnf}`)}: ${data}`;
  return records.map((record) => `${oneLine(line(record))}\n`).join('') || 'The tag is empty.\n';
}
