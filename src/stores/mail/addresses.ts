// Address lists (RFC 5322, 3.4), read leniently and written strictly.
import { domainToASCII } from 'node:url';
import { type Bytes, encodeWords, fromText, toText } from './encodings.ts';
import { phraseOf, type Token, tokensOf } from './headers.ts';

export interface MailAddress {
  name: Bytes;
  local: Bytes;
  /** Empty when there is no @. */
  domain: Bytes;
}

interface Group {
  group: Bytes;
  members: MailAddress[];
}

const isMark = (token: Token, text: string): boolean => token.kind === 'mark' && token.text === text;

function addressOf(all: readonly Token[]): MailAddress | undefined {
  const tokens = all.filter(({ kind }) => kind !== 'comment');
  const open = tokens.findIndex((token) => isMark(token, '<'));
  const close = tokens.findLastIndex((token) => isMark(token, '>'));
  const inside = tokens.slice(open + 1, open >= 0 && close > open ? close : undefined);
  const spec = inside.slice(inside.findLastIndex((token) => isMark(token, ':')) + 1);
  if (tokens.length === 0) return undefined;
  const at = spec.findLastIndex((token) => isMark(token, '@'));
  const comment = all.findLast(({ kind }) => kind === 'comment')?.text ?? '';
  return {
    name: open < 0 ? comment : phraseOf(tokens.slice(0, open)),
    local: phraseOf(at < 0 ? spec : spec.slice(0, at)),
    domain: at < 0 ? '' : phraseOf(spec.slice(at + 1)),
  };
}

export function addressList(value: Bytes): (MailAddress | Group)[] {
  const list: (MailAddress | Group)[] = [];
  let group: Group | undefined;
  let pending: Token[] = [];
  let isInside = false;
  const finish = (): void => {
    const address = addressOf(pending);
    if (address) (group?.members ?? list).push(address);
    pending = [];
  };
  for (const token of tokensOf(value, '<>@,:;')) {
    if (isMark(token, '<') || isMark(token, '>')) isInside = token.text === '<';
    if (isInside || token.kind !== 'mark' || !',:;'.includes(token.text)) {
      pending.push(token);
    } else if (token.text === ':' && !group) {
      group = { group: phraseOf(pending.splice(0).filter(({ kind }) => kind !== 'comment')), members: [] };
      list.push(group);
    } else {
      finish();
      if (token.text === ';') group = undefined;
    }
  }
  finish();
  return list;
}

export function addressesIn(value: Bytes): MailAddress[] {
  return addressList(value).flatMap((entry) => ('group' in entry ? entry.members : entry));
}

const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&')}"`;

/** Such as name@example.test. */
export function bareAddress({ local, domain }: MailAddress): string {
  const [user, host] = [toText(local), toText(domain)];
  const ascii = /[^ -~]/.test(host) ? domainToASCII(host) || host : host;
  return `${/[ "(),:;<>@[\\\]]/.test(user) ? quoted(user) : user}${ascii && `@${ascii}`}`;
}

/** A field's value for addresses as a person writes them. */
export function formatAddresses(written: readonly string[]): string {
  const format = (address: MailAddress): string => {
    const name = toText(address.name);
    if (!name) return bareAddress(address);
    const encoded = encodeWords(name);
    return `${encoded !== name || /^[\w ]+$/.test(name) ? encoded : quoted(name)} <${bareAddress(address)}>`;
  };
  return written.flatMap((text) => addressesIn(fromText(text)).map(format)).join(', ');
}
