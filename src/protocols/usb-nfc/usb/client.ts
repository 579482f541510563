import { describeBytes, toBytes } from '../../../kit/bytes.ts';
import { defineClient } from '../../../kit/client.ts';
import { Lockstep } from '../../../kit/lockstep.ts';
import { IN, type UsbClass, type UsbEndpoint } from '../../../kit/usb/descriptors.ts';
import { USBIP_PORT } from '../../../kit/usb/packets.ts';
import type { ActionOf } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { connectTcp } from '../../../transport/tcp.ts';
import { type Completed, type Exported, ImportedDevice, listDevices } from './host.ts';
import { actions, busIdField, events } from './vocabulary.ts';

const BULK_READ_BYTES = 16_384;
const CLASSES: Record<number, string> = {
  1: 'audio',
  2: 'communications',
  3: 'HID',
  7: 'printer',
  8: 'mass storage',
  9: 'hub',
  10: 'CDC data',
  11: 'smart card',
  14: 'video',
  224: 'wireless',
  255: 'vendor specific',
};

interface Summary {
  bus_id: string;
  usb_id: string;
  speed: string;
  classes: string[];
}

function summarize({ busId, vendor, product, speed }: Exported, interfaces: UsbClass[]): Summary {
  const usb_id = [vendor, product].map((id) => id.toString(16).padStart(4, '0')).join(':');
  const classes = interfaces.map((one) => CLASSES[one.class] ?? `class ${one.class}`);
  return { bus_id: busId, usb_id, speed: String(speed), classes };
}

function lineOf({ bus_id, usb_id, speed, classes }: Summary): string {
  return `${bus_id}: ${[usb_id, `${speed} speed`, ...classes].join(', ')}\n`;
}

function endpointOf({ interfaces }: ImportedDevice, direction: number, number: number | undefined): UsbEndpoint {
  const fitting = interfaces
    .flatMap(({ endpoints }) => endpoints)
    .filter(({ address }) => (number ? address === (number | direction) : (address & IN) === direction));
  const found = fitting.find(({ type }) => type === 'bulk') ?? fitting.find(({ type }) => type === 'interrupt');
  if (found) return found;
  const wanted = `bulk or interrupt endpoint${number ? ` ${number}` : ''} to ${direction ? 'read from' : 'write to'}`;
  throw new Error(`the device has no ${wanted}`);
}

export default defineClient({
  port: USBIP_PORT,
  replySecs: 30,
  params: { bus_id: busIdField.default('1-1').describe('The device that a first transfer imports.') },
  events,
  actions,
  obviousStep: () => ({ type: 'list_usb_devices' }),
  async connect(link) {
    const dial = async (): Promise<Lockstep> => new Lockstep(link, await connectTcp(link.target, link.signal));
    // A server hangs up after a list, so each list and each import takes a connection of its own.
    let spare: Lockstep | undefined = await dial();
    let held: { wire: Lockstep; device?: ImportedDevice } | undefined;

    async function fresh(): Promise<Lockstep> {
      const wire = spare?.isOpen ? spare : await dial();
      if (wire !== spare) spare?.close();
      spare = undefined;
      return wire;
    }

    async function importDevice(id: string): Promise<ImportedDevice> {
      if (held?.device?.exported.busId === id) return held.device;
      held?.wire.close();
      held = { wire: await fresh() };
      held.device = await ImportedDevice.open(held.wire, id);
      return held.device;
    }

    async function list(): Promise<void> {
      const wire = await fresh();
      const devices = (await listDevices(wire).finally(() => wire.close())).map((one) => summarize(one, one.classes));
      await link.report('usb_devices_listed', { devices }, devices.map(lineOf).join('') || 'No devices.\n');
    }

    async function show({ exported, interfaces, names }: ImportedDevice): Promise<void> {
      const summary = summarize(exported, interfaces);
      const endpoints = interfaces
        .flatMap((one) => one.endpoints)
        .map(({ address, type }) => ({ number: address & ~IN, direction: address & IN ? 'in' : 'out', type }) as const);
      const details = [
        ...Object.entries(names).flatMap(([name, text]) => (text ? [`${name}: ${JSON.stringify(text)}`] : [])),
        ...endpoints.map(({ number, direction, type }) => `endpoint ${number} ${direction}: ${type}`),
      ];
      const printed = lineOf(summary) + details.map((line) => `  ${line}\n`).join('');
      await link.report('usb_device_imported', { ...summary, ...names, endpoints }, printed);
    }

    async function report(address: number, { status, length, data }: Completed): Promise<void> {
      const bytes = describeBytes(data);
      const printed = status === 'ok' ? `${bytes.data}${bytes.encoding === 'hex' ? '\n' : ''}` : `${status}\n`;
      const place = { endpoint: address & ~IN, direction: address & IN ? 'in' : 'out' } as const;
      await link.report('usb_transfer_completed', { ...place, status, length, ...bytes }, printed);
    }

    async function perform(step: ActionOf<typeof actions>): Promise<void> {
      if (step.type === 'list_usb_devices') return list();
      if (step.type === 'import_usb_device') return show(await importDevice(step.bus_id ?? link.params.bus_id));
      const device = held?.device ?? (await importDevice(link.params.bus_id));
      if (step.type === 'read_usb_data') {
        const { address, type, maxPacket } = endpointOf(device, IN, step.endpoint);
        const length = step.length ?? (type === 'bulk' ? BULK_READ_BYTES : maxPacket);
        for (let done = 0; done < step.count; done++) await report(address, await device.transfer(address, length));
        return;
      }
      const data = toBytes(step.data ?? '', step.encoding);
      if (step.type === 'send_usb_data') {
        const { address } = endpointOf(device, 0, step.endpoint);
        return report(address, await device.transfer(address, data));
      }
      const { request_type: requestType, request, value, index } = step;
      const length = requestType & IN ? (step.length ?? 255) : data.length;
      await report(requestType & IN, await device.control({ requestType, request, value, index, length }, data));
    }

    await link.report('usb_connected', { remote_addr: formatAddress(link.target) });
    return {
      perform,
      close() {
        spare?.close();
        held?.wire.close();
      },
    };
  },
});
