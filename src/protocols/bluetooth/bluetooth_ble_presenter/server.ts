import { z } from 'zod';
import { defineHid, REPORT_ID } from '../../../kit/ble/hid.ts';
import { KEYBOARD_REPORT_BYTES, keyboardDescriptor, keyboardReports } from '../../../kit/hid/keyboard.ts';
import { action } from '../../../kit/vocabulary.ts';

/** What a clicker presses. PowerPoint and Impress take all of them. */
const KEYS = {
  next_slide: 'pagedown',
  previous_slide: 'pageup',
  start_presentation: 'f5',
  end_presentation: 'escape',
  blank_screen: 'b',
};

const slides = { count: z.int().min(1).max(1000).default(1).describe('How many slides.') };

export default defineHid({
  protocol: 'bluetooth_ble_presenter',
  deviceName: 'netget presenter',
  appearance: 0x03ca,
  descriptor: keyboardDescriptor(REPORT_ID),
  idle: Buffer.alloc(KEYBOARD_REPORT_BYTES),
  actions: {
    next_slide: action({ about: 'Go forward.', fields: slides, repeats: true }),
    previous_slide: action({ about: 'Go back.', fields: slides, repeats: true }),
    start_presentation: action({ about: 'Start the slide show.', repeats: true }),
    end_presentation: action({ about: 'Leave the slide show.', repeats: true }),
    blank_screen: action({ about: 'Turn the screen black, or back again.', repeats: true }),
  },
  reports: (step) =>
    Array.from({ length: 'count' in step ? step.count : 1 }, () =>
      keyboardReports({ type: 'press_keys', keys: KEYS[step.type] }),
    ).flat(),
});
