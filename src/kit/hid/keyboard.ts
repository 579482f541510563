// A keyboard with the US layout, for USB and Bluetooth alike. HID Usage Tables, 10, and HID 1.11, B.1.
import { z } from 'zod';
import { own } from '../../base/json.ts';
import { type ActionOf, action, Invalid } from '../vocabulary.ts';

const MAX_TEXT_CHARACTERS = 4096;
const MAX_KEYS_DOWN = 6;
const [FIRST_LETTER, FIRST_MODIFIER] = [0x04, 0xe0];
const SHIFT = FIRST_MODIFIER + 1;
export const KEYBOARD_REPORT_BYTES = 8;

/** The boot keyboard's reports: modifiers, a spare byte and six keys in, and five lights out. */
export function keyboardDescriptor(reportId?: number): Buffer {
  return Buffer.from(
    [
      [0x05, 0x01, 0x09, 0x06, 0xa1, 0x01, ...(reportId ? [0x85, reportId] : [])],
      [0x05, 0x07, 0x19, 0xe0, 0x29, 0xe7, 0x15, 0x00, 0x25, 0x01, 0x75, 0x01, 0x95, 0x08, 0x81, 0x02],
      [0x75, 0x08, 0x95, 0x01, 0x81, 0x01],
      [0x05, 0x08, 0x19, 0x01, 0x29, 0x05, 0x75, 0x01, 0x95, 0x05, 0x91, 0x02, 0x75, 0x03, 0x95, 0x01, 0x91, 0x01],
      [0x05, 0x07, 0x19, 0x00, 0x29, 0xff, 0x26, 0xff, 0x00, 0x75, 0x08, 0x95, 0x06, 0x81, 0x00, 0xc0],
    ].flat(),
  );
}

// In the order of their usages. A NUL stands for a key that types nothing.
const PLAIN = "abcdefghijklmnopqrstuvwxyz1234567890\n\0\b\t -=[]\\\0;'`,./";
const SHIFTED = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ!@#$%^&*()\0\0\0\0\0_+{}|\0:"~<>?';

function from(first: number, names: string): [string, number][] {
  return names.split(' ').flatMap((same, at) => same.split('/').map((name): [string, number] => [name, first + at]));
}

const numbered = (first: number): string => Array.from({ length: 12 }, (_, at) => `f${first + at}`).join(' ');
const NAMED: Record<string, number> = Object.fromEntries([
  ...from(0x28, 'enter/return escape/esc backspace tab space/spacebar minus equal/equals'),
  ...from(0x39, `capslock ${numbered(1)} printscreen scrolllock pause insert/ins home pageup delete/del end pagedown`),
  ...from(0x4f, 'right/arrowright left/arrowleft down/arrowdown up/arrowup numlock'),
  ...from(0x57, 'plus'),
  ...from(0x65, 'menu'),
  ...from(0x68, numbered(13)),
  ...from(FIRST_MODIFIER, 'ctrl/control shift alt/option gui/win/windows/meta/super/cmd/command'),
  ...from(FIRST_MODIFIER + 4, 'rightctrl rightshift rightalt/altgr rightgui'),
]);

function keysOfCharacter(character: string): number[] | undefined {
  if (character === '\0') return undefined;
  if (PLAIN.includes(character)) return [FIRST_LETTER + PLAIN.indexOf(character)];
  return SHIFTED.includes(character) ? [SHIFT, FIRST_LETTER + SHIFTED.indexOf(character)] : undefined;
}

function keysOfName(written: string): number[] {
  const name = written.toLowerCase().replace(/(?<=\w)[-_ ](?=\w)/g, '');
  const usage = own(NAMED, name) as number | undefined;
  const keys = name.length === 1 ? keysOfCharacter(name) : usage && [usage];
  if (keys) return keys;
  throw new Invalid(['keys'], `has no key "${written}". Join names such as ctrl, alt, enter, f5, left and a with +`);
}

/** A report with these keys down, and then one with none. */
function stroke(keys: number[]): Buffer[] {
  const ordinary = [...new Set(keys.filter((usage) => usage < FIRST_MODIFIER))];
  if (ordinary.length > MAX_KEYS_DOWN)
    throw new Invalid(['keys'], `holds over ${MAX_KEYS_DOWN} keys besides modifiers`);
  const modifiers = keys.reduce((all, usage) => (usage < FIRST_MODIFIER ? all : all | (1 << (usage & 7))), 0);
  const down = Buffer.concat([Buffer.of(modifiers, 0, ...ordinary)], KEYBOARD_REPORT_BYTES);
  return [down, Buffer.alloc(KEYBOARD_REPORT_BYTES)];
}

function typed({ text }: { text: string }): Buffer[] {
  return [...text.replace(/\r\n?/g, '\n')].flatMap((character) => {
    const keys = keysOfCharacter(character);
    if (!keys) throw new Invalid(['text'], `has ${JSON.stringify(character)}, which a US keyboard cannot type`);
    return stroke(keys);
  });
}

function pressed({ keys }: { keys: string }): Buffer[] {
  return stroke(keys.split(/\+(?!$)/).flatMap((name) => keysOfName(name.trim())));
}

export const keyboardActions = {
  type_text: action({
    about: 'Type text. A line break presses Enter.',
    fields: { text: z.string().max(MAX_TEXT_CHARACTERS) },
    check: typed,
    repeats: true,
  }),
  press_keys: action({
    about: 'Press keys together, and let go.',
    fields: { keys: z.string().max(200).describe('Such as enter, f5 or ctrl+alt+delete.') },
    check: pressed,
    repeats: true,
  }),
};

export function keyboardReports(step: ActionOf<typeof keyboardActions>): Buffer[] {
  return step.type === 'type_text' ? typed(step) : pressed(step);
}

export const lightFields = { caps_lock: z.boolean(), num_lock: z.boolean(), scroll_lock: z.boolean() };

/** Reads the one byte of an output report. */
export function lightsOf(report: number): z.output<z.ZodObject<typeof lightFields>> {
  return { caps_lock: Boolean(report & 2), num_lock: Boolean(report & 1), scroll_lock: Boolean(report & 4) };
}
