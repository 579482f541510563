import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { clip, oneLine, printable, shellWord } from '../../src/base/text.ts';
import { decodeText, readText } from '../../src/base/text-file.ts';

describe('escaping', () => {
  test('a log line shows breaks, escape codes and direction overrides as text', () => {
    expect(oneLine('a\r\n\tb\x1b[2J\x9b\u202e\u2028é😀')).toBe('a\\r\\n\\tb\\u001b[2J\\u009b\\u202e\\u2028é😀');
  });

  test('printed text keeps lines and tabs, and a lone return cannot overwrite a line', () => {
    expect(printable('a\r\n\tb\rc\x07')).toBe('a\n\tb\\rc\\u0007');
  });

  test('escaped JSON holds the same value', () => {
    fc.assert(fc.property(fc.string({ unit: 'binary' }), (text) => JSON.parse(oneLine(JSON.stringify(text))) === text));
  });

  test('clipping never halves a character', () => {
    expect([clip('abc', 3), clip('abcd', 3), clip('ab😀', 3)]).toEqual(['abc', 'abc…', 'ab…']);
  });

  test('a shell word is quoted only when it needs to be', () => {
    expect(['/a.txt', '', "it's $HOME"].map(shellWord)).toEqual(['/a.txt', "''", `'it'\\''s $HOME'`]);
  });
});

describe('decoding a file', () => {
  const text = 'é: 😀\n';
  const utf16 = (value) => Buffer.from(value, 'utf16le');

  test.each([
    ['UTF-8', Buffer.from(text)],
    ['UTF-8 with a mark', Buffer.from(`\ufeff${text}`)],
    ['UTF-16LE', utf16(text)],
    ['UTF-16LE with a mark', utf16(`\ufeff${text}`)],
    ['UTF-16BE', utf16(text).swap16()],
    ['UTF-16BE with a mark', utf16(`\ufeff${text}`).swap16()],
  ])('reads %s', (_, bytes) => expect(decodeText(bytes, 'f')).toBe(text));

  test('an empty file is empty text', () => expect(decodeText(Buffer.alloc(0), 'f')).toBe(''));

  test.each([
    ['Latin-1', Buffer.from('a\nb\ncafé\n', 'latin1'), 3],
    ['UTF-32', Buffer.of(0xff, 0xfe, 0, 0, 97, 0, 0, 0), 1],
    ['cut UTF-16', utf16('abc').subarray(0, 5), 1],
  ])('refuses %s and names the line', (_, bytes, line) => {
    expect(() => decodeText(bytes, 'f')).toThrow(`f:${line}: this is not UTF-8 or UTF-16 text.`);
  });

  test('refuses input over the limit', async () => {
    await expect(readText([Buffer.alloc(2001)], 'stdin', 2000)).rejects.toThrow('Cannot read stdin: it is over 2 kB.');
  });
});
