import { defineHid, REPORT_ID } from '../../../kit/ble/hid.ts';
import { MOUSE_REPORT_BYTES, mouseActions, mouseDescriptor, mouseReports } from '../../../kit/hid/mouse.ts';

export default defineHid({
  protocol: 'bluetooth_ble_mouse',
  deviceName: 'netget mouse',
  appearance: 0x03c2,
  descriptor: mouseDescriptor(REPORT_ID),
  idle: Buffer.alloc(MOUSE_REPORT_BYTES),
  actions: mouseActions,
  reports: mouseReports,
});
