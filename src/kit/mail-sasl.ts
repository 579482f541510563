// The PLAIN (RFC 4616) and LOGIN mechanisms, for both roles.
import { type Bytes, fromBase64, fromText, toBase64, toText } from '../stores/mail/encodings.ts';
import type { MailWire } from './mail-wire.ts';

export const MECHANISMS = ['PLAIN', 'LOGIN'];
const MAX_ANSWER_BYTES = 12_288;

export interface Credentials {
  username: string;
  password: string;
}

export type SaslFailure = 'unknown mechanism' | 'cancelled' | 'malformed';

/** Asks for what `initial` does not give. `prefix` starts a challenge's line. */
export async function readCredentials(
  wire: MailWire,
  prefix: string,
  mechanism: string,
  initial: Bytes | undefined,
): Promise<Credentials | SaslFailure> {
  const name = mechanism.toUpperCase();
  if (!MECHANISMS.includes(name)) return 'unknown mechanism';
  const answers: string[] = [];
  for (const challenge of name === 'PLAIN' ? [''] : ['Username:', 'Password:']) {
    let answer = answers.length === 0 ? initial?.replace(/^=$/, '') : undefined;
    if (answer === undefined) {
      await wire.send(`${prefix}${toBase64(challenge)}\r\n`);
      answer = await wire.line(MAX_ANSWER_BYTES);
    }
    if (answer === undefined || answer === '*') return 'cancelled';
    if (!/^[A-Za-z\d+/]*={0,2}$/.test(answer)) return 'malformed';
    answers.push(toText(fromBase64(answer)));
  }
  const parts = name === 'PLAIN' ? String(answers[0]).split('\0') : ['', ...answers];
  const [actingAs, username = '', password = ''] = parts;
  // Nobody may act as another user.
  return parts.length === 3 && (!actingAs || actingAs === username) ? { username, password } : 'malformed';
}

/** A client's answers to the mechanism's challenges, in order. */
export function saslAnswers(mechanism: string, { username, password }: Credentials): string[] {
  return (mechanism === 'PLAIN' ? [`\0${username}\0${password}`] : [username, password]).map((text) =>
    toBase64(fromText(text)),
  );
}
