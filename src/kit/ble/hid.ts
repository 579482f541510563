// HID over GATT. A profile gives its report descriptor, its actions, and the reports that each action makes.

import { setTimeout as sleep } from 'node:timers/promises';
import { RunError } from '../../base/errors.ts';
import type { Fields } from '../../base/json.ts';
import { attached } from '../hid/attached.ts';
import { paceParams } from '../hid/pace.ts';
import type { ServerDefinition } from '../server.ts';
import type { ActionOf, Actions, EventSpec } from '../vocabulary.ts';
import { type Characteristic, service, standard } from './database.ts';
import { joined, le16 } from './fields.ts';
import type { Central } from './peripheral.ts';
import { defineProfile } from './profile.ts';

export const REPORT_ID = 1;
const [INPUT, OUTPUT] = [1, 2];
const REPORT_REFERENCE = '2908';
/** HID 1.11, for no country in particular, and normally connectable. */
const INFORMATION = joined(le16(0x0111), 0, 0x02);

interface HidProfile<A extends Actions> {
  protocol: string;
  deviceName: string;
  appearance: number;
  /** Its reports have the id REPORT_ID. */
  descriptor: Buffer;
  /** The input report while nothing is pressed. */
  idle: Buffer;
  actions: A;
  /** `last` is the report that they follow. */
  reports(action: ActionOf<A>, last: Buffer): Buffer[];
  /** An output report of one byte, and the notice that a change of it raises. */
  output?: { event: string; spec: EventSpec; read(report: number): Fields };
}

export function defineHid<A extends Actions>(hid: HidProfile<A>): ServerDefinition {
  const { protocol, deviceName, appearance, actions, output } = hid;
  const ready = `${protocol}_attached`;
  return defineProfile({
    protocol,
    deviceName,
    appearance,
    params: paceParams,
    events: {
      [ready]: attached('A computer has paired with the device, or come back to it, and taken it into use.', actions),
      ...(output && { [output.event]: output.spec }),
    },
    pushes: actions,
    behaviour(device, { start_delay_ms, report_gap_ms }) {
      let [last, notBefore] = [hid.idle, 0];
      const secure = (...given: Parameters<typeof standard<Central>>): Characteristic<Central> => ({
        ...standard(...given),
        isSecure: true,
      });
      const input = secure('report', {
        value: hid.idle,
        descriptors: { [REPORT_REFERENCE]: joined(REPORT_ID, INPUT) },
        async subscribed({ peer }, isOn) {
          if (!isOn) return;
          [last, notBefore] = [hid.idle, performance.now() + start_delay_ms];
          device.apply(await peer.ask(ready, {}, { store: () => [] }));
        },
      });
      const lights: Characteristic<Central> = secure('report', {
        properties: ['read', 'write', 'write_without_response'],
        value: Buffer.alloc(1),
        length: 1,
        descriptors: { [REPORT_REFERENCE]: joined(REPORT_ID, OUTPUT) },
        write({ peer }, value) {
          if (!output || lights.value?.equals(value)) return undefined;
          return async () => device.apply(await peer.ask(output.event, output.read(value.readUInt8())));
        },
      });

      async function* paced(reports: Buffer[], signal: AbortSignal): AsyncGenerator<Buffer> {
        for (const report of reports) {
          const waitMs = notBefore - performance.now();
          if (waitMs > 0) await sleep(waitMs, undefined, { signal });
          notBefore = performance.now() + report_gap_ms;
          yield report;
        }
      }

      return {
        services: [
          service(
            'human_interface_device',
            secure('hid_information', { value: INFORMATION }),
            secure('report_map', { value: hid.descriptor }),
            secure('hid_control_point', { length: 1 }),
            input,
            ...(output ? [lights] : []),
          ),
          service('battery', standard('battery_level', { value: Buffer.of(100) })),
        ],
        perform(step) {
          const { central } = device;
          if (!central?.gatt.isSubscribed(input))
            throw new RunError(`No computer is using the device, so ${step.type} was not sent. Pair one with it.`);
          if (central.gatt.isBehind) throw new RunError(`Too much waits to be sent, so ${step.type} was not.`);
          const reports = hid.reports(step, last);
          last = reports.at(-1) ?? last;
          void central.gatt.send(input, paced(reports, central.link.signal));
        },
      };
    },
  });
}
