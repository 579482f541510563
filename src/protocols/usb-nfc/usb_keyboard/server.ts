import { attached } from '../../../kit/hid/attached.ts';
import {
  KEYBOARD_REPORT_BYTES,
  keyboardActions,
  keyboardDescriptor,
  keyboardReports,
  lightsChanged,
  lightsOf,
} from '../../../kit/hid/keyboard.ts';
import { paceParams } from '../../../kit/hid/pace.ts';
import type { Answer } from '../../../kit/peer.ts';
import { defineUsbDevice } from '../../../kit/usb/device.ts';
import { HID_IN, type Hid, hidFunction, hidInterface } from '../../../kit/usb/hid.ts';
import type { ActionOf } from '../../../kit/vocabulary.ts';

type Keys = ActionOf<typeof keyboardActions>;

const hid: Hid = { reportDescriptor: keyboardDescriptor(), inBytes: KEYBOARD_REPORT_BYTES, boot: 'keyboard' };

const events = {
  usb_keyboard_attached: attached('A computer has taken the keyboard into use.', keyboardActions),
  usb_keyboard_leds_changed: lightsChanged,
};

export default defineUsbDevice({
  usbId: '1209:0001',
  product: 'Keyboard',
  shape: { interfaces: [hidInterface(hid)] },
  params: paceParams,
  events,
  pushes: keyboardActions,
  attach(peer, bus) {
    const type = (keys: Keys): void => bus.send(HID_IN, keyboardReports(keys));
    const apply = (answer: Answer<Keys>): void => void (answer.ok && answer.actions.forEach(type));
    let lit = 0;
    bus.pace(HID_IN, { firstMs: peer.params.start_delay_ms, gapMs: peer.params.report_gap_ms });
    peer.onPush(type);
    return {
      ...hidFunction(hid, (report) => {
        const lights = report.readUInt8() & 7;
        if (lights === lit) return;
        lit = lights;
        bus.inBackground(async () => apply(await peer.ask('usb_keyboard_leds_changed', lightsOf(lights))));
      }),
      configured: async () => apply(await peer.ask('usb_keyboard_attached', {}, { store: () => [] })),
    };
  },
});
