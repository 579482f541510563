import type { Peer } from '../../../kit/peer.ts';
import { preparation } from '../../../kit/preparation.ts';
import { defineUsbDevice } from '../../../kit/usb/device.ts';
import { type FileStore, filesKind } from '../../../stores/tree/store.ts';
import { BulkOnly, shape } from './bulk-only.ts';
import { findImage } from './image.ts';
import { ScsiDisk } from './scsi.ts';
import { Stick } from './stick.ts';
import { events, type Params, params } from './vocabulary.ts';

const image = preparation(async ({ image_path }: Params) => (image_path ? findImage(image_path) : undefined));

export default defineUsbDevice({
  usbId: '1209:0004',
  product: 'USB stick',
  shape,
  params,
  preparation: image,
  events,
  store: filesKind,
  ignoresData: ({ image_path }) => image_path && 'the image at image_path takes the place of the files',
  attach(peer: Peer<typeof events, Params, FileStore>, bus) {
    const { manufacturer, product } = peer.params as Peer['params'];
    const stick = new Stick(peer, image.of(peer.params));
    const transport = new BulkOnly(
      new ScsiDisk(stick, { vendor: String(manufacturer), product: String(product) }),
      bus,
    );
    return {
      control: (setup) => transport.control(setup),
      receive: (bytes) => transport.receive(bytes),
      configured: () => transport.reset(),
      owesWork: () => stick.owesWork,
      detached: () => stick.close(),
    };
  },
});
