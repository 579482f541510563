// XML-RPC documents as JSON values. The types that JSON lacks are objects with one key, such as {"$base64": "..."}.
import { isFields, own } from '../../../base/json.ts';
import { clip } from '../../../base/text.ts';
import { Invalid } from '../../../kit/vocabulary.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { elementsIn, escapeXml, parseXml, textIn, type XmlElement } from '../../../wire/xml.ts';

/** From the Specification for Fault Code Interoperability. */
export const FAULTS = { parse: -32_700, request: -32_600, method: -32_601, params: -32_602, internal: -32_603 };
export const XML_TYPE = 'text/xml; charset=utf-8';

const DATE_TIME = /^\d{4}-?\d\d-?\d\dT\d\d:?\d\d:?\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d(?::?\d\d)?)?$/;
const isBase64 = (text: string): boolean => text.length % 4 === 0 && !/[^A-Za-z\d+/]/.test(text.replace(/==?$/, ''));
const isInt64 = (text: string): boolean =>
  /^[+-]?\d{1,19}$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text);

export interface Call {
  method: string;
  params: unknown[];
}

export type Outcome = { value: unknown } | { code: number; message: string };

/** Well-formed XML that is not XML-RPC. */
export class NotXmlRpc extends PeerFault {}

function refuse(problem: string): never {
  throw new NotXmlRpc(`this is not XML-RPC: ${problem}`);
}

function only(parent: XmlElement, name: string): XmlElement {
  const [found, other] = elementsIn(parent, name);
  return found && !other ? found : refuse(`a <${clip(parent.name, 40)}> needs one <${name}>`);
}

function wholeNumber(text: string): unknown {
  if (!isInt64(text)) return undefined;
  return Number.isSafeInteger(Number(text)) ? Number(text) : { $i8: String(BigInt(text)) };
}

/** Each gives undefined for text that is not of its type. */
const SCALARS: Record<string, (text: string) => unknown> = {
  int: wholeNumber,
  i4: wholeNumber,
  i8: wholeNumber,
  boolean: (text) => (text === '1' ? true : text === '0' ? false : undefined),
  double: (text) => (/^[\d.e+-]+$/i.test(text) && Number.isFinite(Number(text)) ? Number(text) : undefined),
  'dateTime.iso8601': (text) => (DATE_TIME.test(text) ? { $datetime: text } : undefined),
  base64(text) {
    const digits = text.replace(/\s+/g, '');
    return isBase64(digits) ? { $base64: digits } : undefined;
  },
  nil: () => null,
};

function readValue(holder: XmlElement): unknown {
  const [typed, other] = elementsIn(holder);
  if (!typed) return textIn(holder);
  if (other) refuse('a <value> holds two types');
  if (typed.name === 'string') return elementsIn(typed).length > 0 ? refuse('a <string> holds a tag') : textIn(typed);
  if (typed.name === 'array') return elementsIn(only(typed, 'data'), 'value').map(readValue);
  if (typed.name === 'struct') {
    const members = elementsIn(typed, 'member');
    return Object.fromEntries(members.map((one) => [textIn(only(one, 'name')), readValue(only(one, 'value'))]));
  }
  const read = own(SCALARS, typed.name) ?? refuse(`<${clip(typed.name, 40)}> is no type`);
  const value = read(textIn(typed).trim());
  return value === undefined ? refuse(`a bad <${typed.name}>`) : value;
}

function readDocument(bytes: Buffer, root: string): XmlElement {
  const declared = /^<\?xml[^>]*encoding=["']([\w-]+)/.exec(bytes.toString('latin1', 0, 100))?.[1];
  let text: string;
  try {
    text = new TextDecoder(declared, { fatal: true }).decode(bytes);
  } catch {
    throw new PeerFault('the XML is not in the encoding that it declares');
  }
  if (/<!DOCTYPE/.test(text.slice(0, 1000))) throw new PeerFault('a document type is not allowed');
  const element = parseXml(text.replace(/\r\n?/g, '\n'));
  return element.name === root ? element : refuse(`it is no <${root}>`);
}

function paramsIn(root: XmlElement): unknown[] {
  return elementsIn(elementsIn(root, 'params')[0], 'param').map((param) => readValue(only(param, 'value')));
}

export function readCall(bytes: Buffer): Call {
  const root = readDocument(bytes, 'methodCall');
  return { method: textIn(only(root, 'methodName')).trim(), params: paramsIn(root) };
}

export function readResponse(bytes: Buffer): Outcome {
  const root = readDocument(bytes, 'methodResponse');
  const [fault] = elementsIn(root, 'fault');
  if (!fault) return { value: paramsIn(root)[0] ?? null };
  const detail = readValue(only(fault, 'value'));
  return isFields(detail) && Number.isSafeInteger(detail.faultCode) && typeof detail.faultString === 'string'
    ? { code: Number(detail.faultCode), message: detail.faultString }
    : refuse('a fault needs a faultCode and a faultString');
}

/** The specification has no exponents. */
function writeDouble(number: number): string {
  const [mantissa = '', exponent] = String(Math.abs(number)).split('e');
  const [digits, power] = [mantissa.replace('.', ''), Number(exponent)];
  const plain = !exponent
    ? mantissa
    : power < 0
      ? `0.${'0'.repeat(-power - 1)}${digits}`
      : digits.padEnd(power + 1, '0');
  return `<double>${number < 0 ? '-' : ''}${plain}${plain.includes('.') ? '' : '.0'}</double>`;
}

const TAGGED: Record<string, [write: (text: string) => string | false, wanted: string]> = {
  $base64: [(text) => isBase64(text) && `<base64>${text}</base64>`, 'base64'],
  $datetime: [
    (text) =>
      DATE_TIME.test(text) && `<dateTime.iso8601>${text.replace(/^(\d{4})-(\d\d)-/, '$1$2')}</dateTime.iso8601>`,
    'a time such as 20240131T09:30:00',
  ],
  $double: [(text) => text !== '' && Number.isFinite(Number(text)) && writeDouble(Number(text)), 'a number'],
  $i8: [(text) => isInt64(text) && `<i8>${text}</i8>`, 'a whole number of up to 64 bits'],
};

function typed(value: unknown, field: string): string {
  if (value === null || value === undefined) return '<nil/>';
  if (typeof value === 'boolean') return `<boolean>${Number(value)}</boolean>`;
  if (typeof value === 'number') {
    if (!Number.isSafeInteger(value)) return writeDouble(value);
    return value === (value | 0) ? `<int>${value}</int>` : `<i8>${value}</i8>`;
  }
  if (Array.isArray(value))
    return `<array><data>${value.map((item) => writeValue(item, field)).join('')}</data></array>`;
  if (!isFields(value)) return `<string>${escapeXml(String(value))}</string>`;
  const entries = Object.entries(value);
  const [tag = '', inner] = entries[0] ?? [];
  const special = entries.length === 1 && own(TAGGED, tag);
  if (special) {
    const written = typeof inner !== 'object' && special[0](String(inner));
    if (!written) throw new Invalid([field], `has a ${tag} that is not ${special[1]}`);
    return written;
  }
  const members = entries.map(
    ([name, item]) => `<member><name>${escapeXml(name)}</name>${writeValue(item, field)}</member>`,
  );
  return `<struct>${members.join('')}</struct>`;
}

/** `field` is the one to blame. */
export function writeValue(value: unknown, field = 'value'): string {
  return `<value>${typed(value, field)}</value>`;
}

function writeDocument(root: string, inner: string): string {
  return `<?xml version="1.0"?>\n<${root}>${inner}</${root}>\n`;
}

export function writeCall({ method, params }: Call): string {
  const written = params.map((value) => `<param>${writeValue(value, 'params')}</param>`).join('');
  return writeDocument('methodCall', `<methodName>${escapeXml(method)}</methodName><params>${written}</params>`);
}

export function faultValue({ code, message }: { code: number; message: string }): unknown {
  return { faultCode: code, faultString: message };
}

export function writeResponse(outcome: Outcome): string {
  return writeDocument(
    'methodResponse',
    'value' in outcome
      ? `<params><param>${writeValue(outcome.value)}</param></params>`
      : `<fault>${writeValue(faultValue(outcome))}</fault>`,
  );
}
