import { messageOf } from '../../../base/errors.ts';
import { withoutEmpty } from '../../../base/json.ts';
import { oneLine } from '../../../base/text.ts';
import { identityFor } from '../../../kit/ble/bonds.ts';
import type { ControllerListener } from '../../../kit/ble/controller.ts';
import { STATUS, statusText } from '../../../kit/ble/hci.ts';
import { controllerParams, openController } from '../../../kit/ble/params.ts';
import { defineClient } from '../../../kit/client.ts';
import { troubleFor, unaskedReports } from '../../../kit/packet-client.ts';
import { actions, events } from './client-vocabulary.ts';
import { pairsText, RemoteDevice } from './remote-device.ts';
import { Scanner, type Sighting } from './scanner.ts';

function lineOf({ address, name, rssi, services, beacon }: Sighting): string {
  const { kind, ...said } = beacon ?? {};
  const parts = [address.text, `${rssi} dBm`, name, beacon ? `${kind} ${pairsText(said)}` : services.join(' ')];
  return `${oneLine(parts.filter(Boolean).join(', '))}\n`;
}

function isCalled({ address, name, isConnectable }: Sighting, wanted: string): boolean {
  return isConnectable && [address.text, name].some((text) => text?.toLowerCase() === wanted.toLowerCase());
}

/** The engine puts it in a sentence of its own. */
function asClause(error: unknown): Error {
  return new Error(messageOf(error).replace(/^The /, 'the ').replace(/\.$/, ''));
}

export default defineClient({
  port: 'local',
  replySecs: 30,
  params: controllerParams,
  events,
  actions,
  obviousStep: () => ({ type: 'scan' }),
  async connect(owner) {
    const { params, target } = owner;
    const hci = String(target.local);
    const replyMs = params.reply_timeout_secs * 1000;
    const identity = identityFor([hci, 'central'], params.address);
    const scanner = new Scanner(owner);
    const report = unaskedReports(owner);
    let device: RemoteDevice | undefined;
    let running: Promise<void> | undefined;

    const trouble = troubleFor(owner);
    const listener: ControllerListener = {
      connected(link) {
        if (!scanner.concluded(link)) return void link.disconnect();
        device = new RemoteDevice(owner, link, identity, trouble);
        link.signal.addEventListener('abort', () => {
          if (device?.link !== link || link.reason === undefined || owner.signal.aborted) return;
          const error = link.reason === STATUS.userEnded ? undefined : new Error(statusText(link.reason));
          // A step that is cut short fails first, so the run does not end as a success.
          void Promise.allSettled([running]).then(() => setImmediate(owner.ended, error));
        });
      },
      connectionFailed: (status) => scanner.concluded(status),
      advertised: (event, isExtended) => scanner.advertised(event, isExtended),
      trouble,
      gone: (error) => owner.ended(asClause(error)),
    };
    const controller = await openController(hci, params, identity.address, listener, owner.signal);
    await controller.start(async () => owner.signal.throwIfAborted());

    async function scan(ms: number, count = Infinity): Promise<void> {
      const listed = new Set<string>();
      await scanner.scan(controller, ms, (sighting) => {
        const { address, name, rssi, services, beacon, isPartial } = sighting;
        if (isPartial || listed.has(address.text)) return false;
        const fields = withoutEmpty({ address: address.text, name, rssi, services, beacon });
        void report('bluetooth_ble_device_found', fields, lineOf(sighting));
        return listed.add(address.text).size >= count;
      });
      if (listed.size === 0) owner.warn(`no device was heard in ${ms / 1000} s`);
    }

    async function connect(wanted: string): Promise<void> {
      const earlier = device;
      device = undefined;
      await earlier?.link.disconnect();
      const found = await scanner.scan(controller, replyMs, (sighting) => isCalled(sighting, wanted));
      if (!found) throw new Error(`no device "${wanted}" was heard in ${params.reply_timeout_secs} s. Try a scan`);
      await scanner.connect(controller, replyMs, found.address);
      await current().explore();
      await owner.report('bluetooth_ble_connected', withoutEmpty({ address: found.address.text, name: found.name }));
    }

    function current(): RemoteDevice {
      if (!device) throw new Error('no device is connected. Use connect first');
      return device;
    }

    await owner.report('bluetooth_ble_opened', { remote_addr: hci });
    return {
      async perform(step) {
        try {
          if (step.type === 'scan') running = scan(step.duration_secs * 1000, step.count);
          else running = step.type === 'connect' ? connect(step.device) : current().perform(step);
          await running;
        } catch (error) {
          throw asClause(error);
        }
      },
      close: () => controller.close(() => controller.command('le_set_scan_enable', 0, 0)),
    };
  },
});
