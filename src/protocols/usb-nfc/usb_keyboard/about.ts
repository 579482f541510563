import { type About, rule } from '../../../kit/about.ts';
import { overUsb, USBIP_NOTE } from '../../../kit/usb/texts.ts';

const ATTACHED = 'usb_keyboard_attached';
const client = { protocol: 'usb', sentence: 'read two reports', steps: [{ type: 'read_usb_data', count: 2 }] };

export default {
  summary: 'A USB keyboard, over USB/IP',
  keywords: [...overUsb('keyboard'), 'virtual keyboard', 'hid keyboard'],
  task: { sentence: 'Every 2 minutes type "third text"', action: { type: 'type_text', text: 'third text' } },
  supports: ['text of up to 4,096 characters', 'key combinations', 'the lights, as events', 'the boot protocol'],
  lacks: ['layouts other than US: a host with another reads other characters', 'media keys', 'holding a key down'],
  notes: [USBIP_NOTE, 'With no handler it types nothing, and waits for a task or for `send_to_peer`.'],
  peers: { server: ['Linux (usbip and usbhid)'] },
  examples: [
    {
      server: {
        sentence: 'USB keyboard that types "first words" and presses Enter',
        event_handlers: [
          rule(ATTACHED, undefined, { type: 'type_text', text: 'first words' }, { type: 'press_keys', keys: 'enter' }),
        ],
      },
      client,
      prints: '0000090000000000\n0000000000000000\n',
    },
    {
      server: {
        sentence: 'USB keyboard: press Ctrl+Shift+F9. When Num Lock comes on, type "second text"',
        event_handlers: [
          rule(ATTACHED, undefined, { type: 'press_keys', keys: 'ctrl+shift+f9' }),
          rule('usb_keyboard_leds_changed', { num_lock: true }, { type: 'type_text', text: 'second text' }),
        ],
      },
      client,
      prints: '0300420000000000\n',
    },
    { server: { sentence: 'USB keyboard that types a made-up line about wizards' }, client },
  ],
} satisfies About;
