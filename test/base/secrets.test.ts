import { expect, test } from 'vitest';
import { Log } from '../../src/base/log.ts';
import { Secrets } from '../../src/base/secrets.ts';

function secretsOf(parameters) {
  const secrets = new Secrets();
  secrets.addFrom(parameters);
  return secrets;
}

test('values under secret names are hidden at any depth, and user names are not', () => {
  const secrets = secretsOf({ users: { alice: 'wonder', bobby: null }, list: [{ Authorization: 'abcd' }], a: 'open' });
  expect(secrets.redact('alice wonder bobby null abcd open')).toBe('alice [redacted] bobby null [redacted] open');
});

test('a secret that holds another is hidden whole', () => {
  expect(secretsOf({ password: 'hunter', token: 'hunter-two' }).redact('hunter-two')).toBe('[redacted]');
});

test('a secret is hidden in its JSON spelling too', () => {
  expect(secretsOf({ password: 'a"b\\c' }).redact(JSON.stringify('a"b\\c'))).toBe('"[redacted]"');
});

test('a secret under four characters is left, since its gaps would give it away', () => {
  expect(secretsOf({ password: 'a' }).redact('banana')).toBe('banana');
});

test('redacting a value leaves the original alone', () => {
  const value = { lines: ['say wonder'], count: 1 };
  expect(secretsOf({ password: 'wonder' }).redactAll(value)).toEqual({ lines: ['say [redacted]'], count: 1 });
  expect(value.lines).toEqual(['say wonder']);
});

test('the log redacts before it clips', () => {
  const lines = [];
  const log = new Log('info', (_, line) => lines.push(line));
  log.secrets.add('swordfish');
  log.info(`${'x'.repeat(1995)}swordfish`);
  expect(lines).toEqual([`${'x'.repeat(1995)}[reda…`]);
});
