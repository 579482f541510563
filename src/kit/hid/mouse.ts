// A mouse with three buttons and a wheel, for USB and Bluetooth alike. HID 1.11, B.2.
import { z } from 'zod';
import { type ActionOf, action, hidden } from '../vocabulary.ts';

const BUTTONS = ['left', 'right', 'middle'] as const;
const MAX_STEP = 127;
export const MOUSE_REPORT_BYTES = 4;

/** The boot mouse's report of buttons, x and y, with the wheel after it. */
export function mouseDescriptor(reportId?: number): Buffer {
  return Buffer.from(
    [
      [0x05, 0x01, 0x09, 0x02, 0xa1, 0x01, ...(reportId ? [0x85, reportId] : []), 0x09, 0x01, 0xa1, 0x00],
      [0x05, 0x09, 0x19, 0x01, 0x29, 0x03, 0x15, 0x00, 0x25, 0x01, 0x75, 0x01, 0x95, 0x03, 0x81, 0x02],
      [0x75, 0x05, 0x95, 0x01, 0x81, 0x01],
      [0x05, 0x01, 0x09, 0x30, 0x09, 0x31, 0x09, 0x38, 0x15, 0x81, 0x25, 0x7f, 0x75, 0x08, 0x95, 0x03, 0x81, 0x06],
      [0xc0, 0xc0],
    ].flat(),
  );
}

const distance = z.int().min(-32_767).max(32_767);
const way = {
  x: distance.default(0).meta({ model: 'required' }).describe('To the right. Less than 0 is to the left.'),
  y: distance.default(0).meta({ model: 'required' }).describe('Down. Less than 0 is up.'),
};
const button = z.enum(BUTTONS).default('left');

export const mouseActions = {
  move_mouse: action({ about: 'Move the pointer from where it is.', fields: way, repeats: true }),
  click_mouse: action({
    about: 'Click a button.',
    fields: {
      button,
      count: z.int().min(1).max(100).default(1).meta({ model: 'required' }).describe('2 is a double click.'),
    },
    repeats: true,
  }),
  scroll_mouse: action({
    about: 'Turn the wheel.',
    fields: { notches: distance.describe('Down. Less than 0 is up.') },
    repeats: true,
  }),
  drag_mouse: action({
    about: 'Move the pointer with a button held.',
    fields: { ...way, button: hidden(button) },
    repeats: true,
  }),
};

/** Even steps along a straight line, each small enough for one report. */
function travel(buttons: number, whole: [x: number, y: number, wheel: number]): Buffer[] {
  const steps = Math.ceil(Math.max(...whole.map(Math.abs)) / MAX_STEP);
  const gone = (length: number, step: number): number => Math.round((length * step) / steps);
  return Array.from({ length: steps }, (_, step) =>
    Buffer.of(buttons, ...whole.map((length) => gone(length, step + 1) - gone(length, step))),
  );
}

export function mouseReports(step: ActionOf<typeof mouseActions>): Buffer[] {
  if (step.type === 'move_mouse') return travel(0, [step.x, step.y, 0]);
  if (step.type === 'scroll_mouse') return travel(0, [0, 0, -step.notches]);
  const held = 1 << BUTTONS.indexOf(step.button);
  const [down, up] = [Buffer.of(held, 0, 0, 0), Buffer.alloc(MOUSE_REPORT_BYTES)];
  if (step.type === 'drag_mouse') return [down, ...travel(held, [step.x, step.y, 0]), up];
  return Array.from({ length: step.count }, () => [down, up]).flat();
}
