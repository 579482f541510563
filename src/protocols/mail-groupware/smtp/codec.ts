import { replyText } from '../../../kit/mail-wire.ts';
import { type Bytes, toText } from '../../../stores/mail/encodings.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';

const MAX_REPLY_LINES = 100;
const MAX_PATH_LENGTH = 320;
/** A local part, quoted or not, and a domain. Mail to `root` is usual, so the domain may be absent. */
const ADDRESS =
  /^(?:"(?:[^"\\\p{Cc}]|\\\P{Cc})*"|[^\s\p{Cc}"(),:;<>@[\\\]]+)(?:@(?:[\p{L}\p{M}\p{N}_.-]+|\[[\w.:]+\]))?$/u;

export interface Reply {
  code: number;
  lines: string[];
}

export function isAddress(text: string): boolean {
  return text.length <= MAX_PATH_LENGTH && ADDRESS.test(text);
}

/** Each line of `text` becomes a line of the one reply. */
export function encodeReply(code: number, text: string): Bytes {
  const lines = text.trim().split(/\r\n?|\n/, MAX_REPLY_LINES);
  return lines.map((line, at) => `${code}${at < lines.length - 1 ? '-' : ' '}${replyText(line)}\r\n`).join('');
}

export async function readReply(nextLine: () => Promise<Bytes>): Promise<Reply> {
  const lines: string[] = [];
  while (lines.length < MAX_REPLY_LINES) {
    const [, code, mark, text = ''] = /^([2-5]\d\d)(?:([ -])(.*))?$/s.exec(await nextLine()) ?? [];
    if (!code) throw new PeerFault('the reply is not SMTP');
    lines.push(toText(text.slice(0, 1000)));
    if (mark !== '-') return { code: Number(code), lines };
  }
  throw new OverLimit(`a reply is over ${MAX_REPLY_LINES} lines`);
}

/** The argument of MAIL or RCPT, such as `FROM:<a@b> SIZE=9`. A source route is dropped (RFC 5321, 4.1.1.3). */
export function readPath(keyword: string, argument: string): { address: string; options: string[] } | undefined {
  if (argument.slice(0, keyword.length + 1).toUpperCase() !== `${keyword}:`) return undefined;
  const path = /^(?:<((?:"(?:[^"\\]|\\.)*"|[^">])*)>|([^\s<>]+))(?: (.*))?$/s;
  const [whole, inside, bare, options = ''] = path.exec(argument.slice(keyword.length + 1).trim()) ?? [];
  const address = (inside ?? bare ?? '').replace(/^@[^:]*:/, '');
  if (!whole || !(isAddress(address) || (keyword === 'FROM' && inside === ''))) return undefined;
  return { address, options: options.split(' ').filter(Boolean) };
}
