import { asLine, printable } from '../base/text.ts';

/** Text for a peer's terminal: every line ends in CRLF, and no other control character but a tab is left. */
export function toCrlf(text: string): string {
  return asLine(printable(text)).replaceAll('\n', '\r\n');
}

/** A server's lines as a client prints them. */
export function fromCrlf(bytes: Buffer): string {
  return asLine(printable(bytes.toString()));
}
