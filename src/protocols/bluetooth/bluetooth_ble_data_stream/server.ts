import { RunError } from '../../../base/errors.ts';
import { service, standard } from '../../../kit/ble/database.ts';
import { piecesOf } from '../../../kit/ble/fields.ts';
import type { Central } from '../../../kit/ble/peripheral.ts';
import { defineProfile, granted, refusal } from '../../../kit/ble/profile.ts';
import { bytesOf, describeBytes, incomingBytes, outgoingBytes } from '../../../kit/bytes.ts';
import { action, notice, request } from '../../../kit/vocabulary.ts';

const MAX_SEND_CHARACTERS = 256 * 1024;

const pushes = {
  send_data: action({
    about: 'Send bytes to the central.',
    fields: { ...outgoingBytes, data: outgoingBytes.data.max(MAX_SEND_CHARACTERS) },
    check: bytesOf,
    repeats: true,
  }),
};

const events = {
  bluetooth_ble_data_stream_received: request({
    about: 'The central has written bytes.',
    fields: incomingBytes,
    example: { data: 'text', encoding: 'utf8', text: 'text' },
    answers: { ...pushes, ...refusal },
    keys: ['text'],
  }),
  bluetooth_ble_data_stream_opened: notice({
    about: 'The central has subscribed, so it can be greeted.',
    fields: {},
    example: {},
    answers: pushes,
    opening: true,
  }),
};

export default defineProfile({
  protocol: 'bluetooth_ble_data_stream',
  deviceName: 'netget uart',
  events,
  pushes,
  behaviour(device) {
    const incoming = standard<Central>('uart_rx', {
      async write({ peer }, value) {
        const answer = await peer.ask('bluetooth_ble_data_stream_received', describeBytes(value), { store: () => [] });
        granted(answer);
        return () => device.apply(answer);
      },
    });
    const outgoing = standard<Central>('uart_tx', {
      async subscribed({ peer }, isOn) {
        if (isOn) device.apply(await peer.ask('bluetooth_ble_data_stream_opened', {}));
      },
    });
    return {
      services: [service('uart', incoming, outgoing)],
      perform(push) {
        const { central } = device;
        if (!central?.gatt.isSubscribed(outgoing))
          throw new RunError('No central has subscribed, so nothing was sent.');
        if (central.gatt.isBehind) throw new RunError('The central is too far behind, so nothing was sent.');
        void central.gatt.send(outgoing, piecesOf(bytesOf(push), central.link.mtu - 3));
      },
    };
  },
});
