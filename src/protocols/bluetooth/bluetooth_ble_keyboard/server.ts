import { defineHid, REPORT_ID } from '../../../kit/ble/hid.ts';
import {
  KEYBOARD_REPORT_BYTES,
  keyboardActions,
  keyboardDescriptor,
  keyboardReports,
  lightsChanged,
  lightsOf,
} from '../../../kit/hid/keyboard.ts';

export default defineHid({
  protocol: 'bluetooth_ble_keyboard',
  deviceName: 'netget keyboard',
  appearance: 0x03c1,
  descriptor: keyboardDescriptor(REPORT_ID),
  idle: Buffer.alloc(KEYBOARD_REPORT_BYTES),
  actions: keyboardActions,
  reports: keyboardReports,
  output: {
    event: 'bluetooth_ble_keyboard_leds_changed',
    spec: lightsChanged,
    read: lightsOf,
  },
});
