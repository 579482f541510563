import { attached } from '../../../kit/hid/attached.ts';
import { MOUSE_REPORT_BYTES, mouseActions, mouseDescriptor, mouseReports } from '../../../kit/hid/mouse.ts';
import { paceParams } from '../../../kit/hid/pace.ts';
import { defineUsbDevice } from '../../../kit/usb/device.ts';
import { HID_IN, type Hid, hidFunction, hidInterface } from '../../../kit/usb/hid.ts';
import type { ActionOf } from '../../../kit/vocabulary.ts';

const hid: Hid = { reportDescriptor: mouseDescriptor(), inBytes: MOUSE_REPORT_BYTES, boot: 'mouse' };

const events = {
  usb_mouse_attached: attached('A computer has taken the mouse into use.', mouseActions),
};

export default defineUsbDevice({
  usbId: '1209:0002',
  product: 'Mouse',
  shape: { interfaces: [hidInterface(hid)] },
  params: paceParams,
  events,
  pushes: mouseActions,
  attach(peer, bus) {
    const move = (step: ActionOf<typeof mouseActions>): void => bus.send(HID_IN, mouseReports(step));
    bus.pace(HID_IN, { firstMs: peer.params.start_delay_ms, gapMs: peer.params.report_gap_ms });
    peer.onPush(move);
    return {
      ...hidFunction(hid),
      async configured() {
        const answer = await peer.ask('usb_mouse_attached', {}, { store: () => [] });
        if (answer.ok) answer.actions.forEach(move);
      },
    };
  },
});
