import { type About, rule } from '../../../kit/about.ts';
import { overUsb, USBIP_NOTE } from '../../../kit/usb/texts.ts';

const ATTACHED = 'usb_mouse_attached';
const client = { protocol: 'usb', sentence: 'read two reports', steps: [{ type: 'read_usb_data', count: 2 }] };

export default {
  summary: 'A USB mouse, over USB/IP',
  keywords: [...overUsb('mouse'), 'virtual mouse', 'hid mouse', 'mouse jiggler', 'usb mouse jiggler'],
  task: { sentence: 'Every 2 minutes move 7 to the left', action: { type: 'move_mouse', x: -7, y: 0 } },
  supports: ['moves, clicks and drags with three buttons', 'the wheel', 'the boot protocol'],
  lacks: ['places on the screen: a move is relative, and the host may accelerate it', 'scrolling sideways'],
  notes: [USBIP_NOTE, 'With no handler it lies still, and waits for a task or for `send_to_peer`.'],
  peers: { server: ['Linux (usbip and usbhid)'] },
  examples: [
    {
      server: {
        sentence: 'USB mouse that moves 11 right and 22 up, and then right-clicks',
        event_handlers: [
          rule(ATTACHED, undefined, { type: 'move_mouse', x: 11, y: -22 }, { type: 'click_mouse', button: 'right' }),
        ],
      },
      client,
      prints: '000bea00\n02000000\n',
    },
    {
      server: {
        sentence: 'USB mouse: click three times, scroll down 4 and move 33 left',
        event_handlers: [
          rule(
            ATTACHED,
            undefined,
            { type: 'click_mouse', count: 3 },
            { type: 'scroll_mouse', notches: 4 },
            { type: 'move_mouse', x: -33, y: 0 },
          ),
        ],
      },
      client,
      prints: '01000000\n00000000\n',
    },
    { server: { sentence: 'USB mouse that wanders about like a bored wizard' }, client },
  ],
} satisfies About;
