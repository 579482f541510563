import { AttError } from '../../../kit/ble/att.ts';
import { type Characteristic, service, standard } from '../../../kit/ble/database.ts';
import { le16, piecesOf } from '../../../kit/ble/fields.ts';
import type { Central } from '../../../kit/ble/peripheral.ts';
import { defineProfile } from '../../../kit/ble/profile.ts';
import { Files } from '../../../kit/files/files.ts';
import type { FilePeer } from '../../../kit/files/ruled-files.ts';
import { fileEvents } from '../../../kit/files/vocabulary.ts';
import { filesKind } from '../../../stores/tree/store.ts';
import { Transfer } from './transfer.ts';

const VERSION = le16(4, 0);

export default defineProfile({
  protocol: 'bluetooth_ble_file_transfer',
  deviceName: 'netget files',
  store: filesKind,
  events: fileEvents,
  behaviour() {
    const transfers = new WeakMap<Central, Transfer>();
    const data: Characteristic<Central> = standard('file_transfer_data', {
      isSecure: true,
      async write(central, value) {
        if (!central.gatt.isSubscribed(data)) throw new AttError('not_subscribed');
        const transfer = transfers.get(central) ?? new Transfer(new Files(central.peer as unknown as FilePeer));
        transfers.set(central, transfer);
        const pieces = (await transfer.take(value)).flatMap((reply) => [...piecesOf(reply, central.link.mtu - 3)]);
        await central.gatt.send(data, pieces);
        return undefined;
      },
    });
    return { services: [service('file_transfer', standard('file_transfer_version', { value: VERSION }), data)] };
  },
});
