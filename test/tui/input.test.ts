import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { compact, fit, graphemes, widthOf } from '../../src/tui/cells.ts';
import { Editor } from '../../src/tui/editor.ts';
import { hexDump } from '../../src/tui/inspect.ts';
import { KeyDecoder, MAX_INPUT_LENGTH } from '../../src/tui/keys.ts';
import { Questions } from '../../src/tui/questions.ts';

describe('keys', () => {
  test.for([
    ['\r', 'enter'],
    ['\n', 'ctrl+j'],
    ['\x1b\r', 'alt+enter'],
    ['\x1b[27;2;13~', 'shift+enter'],
    ['\x1b[13;2u', 'shift+enter'],
    ['\x1b[99;5u', 'ctrl+c'],
    ['\x1b[99;133u', 'ctrl+c'],
    ['\x1b[27u', 'escape'],
    ['\x7f', 'backspace'],
    ['\x1b[3~', 'delete'],
    ['\x1bOA', 'up'],
    ['\x1b[1;5D', 'ctrl+left'],
    ['\x1bb', 'alt+b'],
    ['\x17', 'ctrl+w'],
  ])('%j is %s, whole or byte by byte', ([input, name]) => {
    expect(new KeyDecoder().decode(input)).toEqual([{ name }]);
    const decoder = new KeyDecoder();
    expect([...input].flatMap((character) => decoder.decode(character))).toEqual([{ name }]);
  });

  test('a lone escape is the key once nothing follows', () => {
    const decoder = new KeyDecoder();
    expect([decoder.decode('\x1b'), decoder.isUnsure, decoder.flush()]).toEqual([[], true, [{ name: 'escape' }]]);
  });

  test('a paste is text, however it is split, and holds no keys', () => {
    const input = '\x1b[200~one\r\n\ttwo\x03\x1b[2J\x1b[201~\r';
    for (let at = 0; at < input.length; at++) {
      const decoder = new KeyDecoder();
      const keys = [...decoder.decode(input.slice(0, at)), ...decoder.decode(input.slice(at))];
      expect(keys).toEqual([{ text: 'one\n\ttwo[2J' }, { name: 'enter' }]);
    }
  });

  test('a paste whose end is lost is given up, and keys work again', () => {
    const decoder = new KeyDecoder();
    expect([decoder.decode('\x1b[200~cut short'), decoder.isPasting]).toEqual([[], true]);
    expect([decoder.flush(), decoder.decode('\x03')]).toEqual([[{ text: 'cut short' }], [{ name: 'ctrl+c' }]]);
  });

  test('a paste that is too long is refused whole', () => {
    const [{ text }] = new KeyDecoder().decode(`\x1b[200~${'x'.repeat(2 * MAX_INPUT_LENGTH)}\x1b[201~`);
    expect(new Editor().insert(text)).toBe(false);
  });
});

describe('the editor', () => {
  test.for([
    ['one two|', ['alt+backspace', 'ctrl+a', 'ctrl+y'], 'two|one '],
    ['one| two\nx', ['ctrl+k', 'ctrl+k'], 'one|x'],
    ['x\none |two', ['ctrl+u'], 'x\n|two'],
    ['a👨‍👩‍👧é|', ['left', 'backspace'], 'a|é'],
    ['|one two', ['alt+f', 'alt+d', 'shift+enter'], 'one\n|'],
    ['abc\nde|', ['up', 'delete'], 'ab|\nde'],
    ['\nde|', ['up', 'down', 'end'], '\nde|'],
  ])('%j with %j', ([before, keys, after]) => {
    const editor = Object.assign(new Editor(), { text: before.replace('|', ''), cursor: before.indexOf('|') });
    for (const key of keys) editor.press(key);
    expect(`${editor.text.slice(0, editor.cursor)}|${editor.text.slice(editor.cursor)}`).toBe(after);
  });

  test('a long text shows the rows around the cursor, and is laid out once', () => {
    const editor = new Editor();
    editor.set(Array.from({ length: 9000 }, (_, at) => `漢${at}`).join('\n'));
    editor.press('up');
    const layout = editor.layout(20, 3);
    expect(layout).toEqual({ lines: ['漢8996', '漢8997', '漢8998'], row: 2, column: 6 });
    expect(editor.layout(20, 3)).toBe(layout);
    editor.cursor = 0;
    expect(editor.layout(20, 3)).toEqual({ lines: ['漢0', '漢1', '漢2'], row: 0, column: 0 });
  });

  test('its rows fit the width, and hold the cursor', () => {
    const text = fc.string({ unit: fc.constantFrom('a', ' ', '\n', '\t', '漢', '😀', 'e\u0301'), maxLength: 200 });
    fc.assert(
      fc.property(text, fc.integer({ min: 2, max: 40 }), fc.nat(200), (typed, width, steps) => {
        const editor = new Editor();
        editor.set(typed);
        for (let step = 0; step < steps % 30; step++) editor.press('left');
        const { lines, row, column } = editor.layout(width, 3);
        expect(Math.max(...lines.map(widthOf))).toBeLessThanOrEqual(width);
        expect(lines.length).toBeLessThanOrEqual(3);
        expect(column).toBeLessThanOrEqual(widthOf(lines[row]));
      }),
      { seed: 1 },
    );
  });
});

test('text is cut by cells, and counts are short', () => {
  expect([fit('漢字漢字', 5), fit('abc', 3), fit('abcd', 3)]).toEqual(['漢字…', 'abc', 'ab…']);
  expect([0, 999, 1000, 12_345, 999_999, 2_500_000].map(compact)).toEqual(['0', '999', '1.0k', '12k', '999k', '2.5M']);
});

test('a hex dump fits a narrow terminal', () => {
  expect(hexDump(Buffer.from('\x1b[2Jabcdef'), 39)).toEqual([
    '0000 1b 5b 32 4a 61 62 63 64  .[2Jabcd',
    `0008 65 66${' '.repeat(20)}ef`,
  ]);
});

test('long text is split into characters as the segmenter would split it whole', () => {
  const unit = fc.constantFrom('a', '\n', '漢', '😀', 'e\u0301', '👨‍👩‍👧', '🇵🇹', '👍🏽');
  fc.assert(
    fc.property(fc.array(unit, { minLength: 100, maxLength: 300 }), (units) => {
      expect(graphemes(units.join(''))).toEqual(units);
    }),
    { seed: 1 },
  );
});

test.for([
  [['y'], true],
  [['y', 'e', 's'], true],
  [['Yes'], true],
  [['n', 'o'], false],
])('%j and Enter answer one question, and leave the next and the input alone', async ([pieces, answer]) => {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const questions = new Questions(() => {});
  const first = questions.ask('One?');
  void questions.ask('Two?');
  const keys = [...pieces.map((text) => ({ text })), { name: 'enter' }];
  expect(keys.filter((key) => !questions.take(key))).toEqual([]);
  expect([await first, questions.isOpen]).toEqual([answer, true]);
});
