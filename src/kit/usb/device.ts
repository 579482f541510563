// A USB/IP server that exports one device. Each host that imports it gets an attachment of its own.
import { z } from 'zod';
import { shellWord } from '../../base/text.ts';
import type { Connection } from '../../transport/connection.ts';
import { PeerFault } from '../../wire/fault.ts';
import { decode, u32 } from '../../wire/layout.ts';
import { overTcp } from '../over-tcp.ts';
import type { Peer } from '../peer.ts';
import { defineServer, type ParamsOf, type ServerDefinition } from '../server.ts';
import { type Events, said } from '../vocabulary.ts';
import { Attachment } from './attachment.ts';
import type { Bus, UsbFunction } from './bus.ts';
import type { UsbShape } from './descriptors.ts';
import { busId, exportedDevice, listedInterface, operation, SIZES, USBIP_PORT } from './packets.ts';
import type { UsbIdentity } from './standard-requests.ts';

const BUS_ID = '1-1';
/** An attached host may have nothing to say for days. */
const IDLE_SECS = 7 * 86_400;
/** A string descriptor has room for 126 units of UTF-16. */
const label = z.string().min(1).max(126);

function identityParams(usbId: string, product: string): z.ZodRawShape {
  const ids = z.string().regex(/^[\da-f]{4}:[\da-f]{4}$/i, 'must be like 1209:0001');
  return {
    usb_id: said(
      ids.default(usbId).describe('The vendor and product ids, in hex.'),
      /\b(?:with\s+)?(?:the\s+)?(?:usb\s+)?ids?\s+([\da-f]{4}:[\da-f]{4})\b/i,
    ),
    manufacturer: said(label.default('NetGet').describe("The maker's name."), /\bmade\s+by\s+"([^"]*)"/i),
    product: said(label.default(product).describe("The device's name."), /\b(?:named|called)\s+"([^"]*)"/i),
    serial_number: label.default('000000000001').describe('By this a host knows the device again.'),
  };
}

function identityOf({ usb_id, manufacturer, product, serial_number }: Peer['params']): UsbIdentity {
  const [vendor = 0, productId = 0] = String(usb_id)
    .split(':')
    .map((hex) => Number.parseInt(hex, 16));
  return { vendor, product: productId, release: 0x0100, texts: [manufacturer, product, serial_number].map(String) };
}

function describe({ speed = 'full', deviceClass = 0, interfaces }: UsbShape, identity: UsbIdentity): Buffer {
  const place = { path: `/netget/usb1/${BUS_ID}`, busId: BUS_ID, busNumber: 1, deviceNumber: 2 };
  const counts = { configuration: 1, configurations: 1, interfaces: interfaces.length };
  return exportedDevice.build({
    ...place,
    speed,
    ...identity,
    class: deviceClass,
    subclass: 0,
    protocol: 0,
    ...counts,
  });
}

type ServerTraits<F extends z.ZodRawShape> = Omit<
  Parameters<typeof defineServer<F>>[0],
  'port' | 'timeouts' | 'listeners' | 'tryWith' | 'events'
>;

export function defineUsbDevice<E extends Events, F extends z.ZodRawShape = Record<never, never>, S = unknown>({
  usbId,
  product,
  shape,
  attach,
  ...traits
}: ServerTraits<F> & {
  /** The default of `usb_id`. 1209:0001 to 1209:0010 are pid.codes' ids for tests. */
  usbId: string;
  product: string;
  shape: UsbShape;
  events: E;
  attach(peer: Peer<E, ParamsOf<F>, S>, bus: Bus): UsbFunction;
}): ServerDefinition {
  async function serve(peer: Peer<E, ParamsOf<F>, S>, stream: Connection): Promise<void> {
    const head = await stream.readExactly(SIZES.operation);
    if (!head) return;
    const { code } = decode(operation, head);
    const identity = identityOf(peer.params);
    const device = describe(shape, identity);
    if (code === 'list') {
      const listed = operation.build({ code: 'listed', status: 'ok' });
      return stream.write(
        Buffer.concat([listed, u32.build(1), device, ...shape.interfaces.map(listedInterface.build)]),
      );
    }
    if (code !== 'import') throw new PeerFault('it is not a USB/IP request');
    const wanted = await stream.readExactly(SIZES.busId);
    if (!wanted || decode(busId, wanted) !== BUS_ID)
      return stream.write(operation.build({ code: 'imported', status: 'missing' }));
    stream.write(Buffer.concat([operation.build({ code: 'imported', status: 'ok' }), device]));
    peer.note('has attached the device');
    try {
      await new Attachment(peer, stream, { shape, identity }, (bus) => attach(peer, bus)).serve();
    } finally {
      peer.note('has detached the device');
    }
  }

  return defineServer<F>({
    ...traits,
    params: { ...traits.params, ...identityParams(usbId, product) } as F,
    port: USBIP_PORT,
    timeouts: [30, IDLE_SECS],
    listeners: [overTcp(serve)],
    tryWith: ({ host, port }) =>
      `sudo modprobe vhci-hcd && sudo usbip${port === USBIP_PORT ? '' : ` --tcp-port ${port}`} attach -r ${shellWord(host)} -b ${BUS_ID}`,
  });
}
