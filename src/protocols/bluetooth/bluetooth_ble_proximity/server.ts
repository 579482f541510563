import { z } from 'zod';
import { AttError } from '../../../kit/ble/att.ts';
import { type Characteristic, service, standard } from '../../../kit/ble/database.ts';
import { STATUS } from '../../../kit/ble/hci.ts';
import type { Central } from '../../../kit/ble/peripheral.ts';
import { defineProfile, granted, refusal } from '../../../kit/ble/profile.ts';
import { measuredIn } from '../../../kit/ble/sensor.ts';
import { action, notice, request, said } from '../../../kit/vocabulary.ts';

const LEVELS = ['none', 'mild', 'high'] as const;
const level = z.enum(LEVELS);
const dbm = z.int().min(-100).max(20).describe('The transmit power that it reports, in dBm.');

const pushes = { set_tx_power: action({ about: 'Change the power that it reports.', fields: { dbm } }) };

const events = {
  bluetooth_ble_proximity_alert: request({
    about: 'A central has the tag sound an alert now, or says which it is to sound if the link is lost.',
    fields: { level, when: z.enum(['now', 'link_loss']) },
    example: { level: 'high', when: 'now' },
    answers: { accept_alert: action({ about: 'Accept it.' }), ...pushes, ...refusal },
    keys: ['level', 'when'],
  }),
  bluetooth_ble_proximity_link_lost: notice({
    about: 'The link has timed out, and the central had asked for an alert in that case.',
    fields: { level },
    example: { level: 'high' },
    answers: pushes,
    isNews: true,
    unplanned: true,
  }),
};

export default defineProfile({
  protocol: 'bluetooth_ble_proximity',
  deviceName: 'netget tag',
  appearance: 0x0200,
  params: { tx_power_dbm: said(dbm.default(0), ...measuredIn('dbm')) },
  events,
  pushes,
  behaviour(device, { tx_power_dbm }) {
    const power = standard<Central>('tx_power_level', { value: Buffer.of(tx_power_dbm) });
    const alert = (when: string, ...properties: Characteristic['properties']): Characteristic<Central> =>
      standard('alert_level', {
        properties,
        value: Buffer.of(0),
        length: 1,
        async write({ peer }, value) {
          const fields = { level: LEVELS[value.readUInt8()], when };
          if (!fields.level) throw new AttError('value_not_allowed');
          const store = () => [{ type: 'accept_alert' }];
          const actions = granted(await peer.ask('bluetooth_ble_proximity_alert', fields, { store }));
          if (actions.length === 0) throw new AttError('unlikely_error');
          return () => device.apply({ ok: true, actions: actions.filter(({ type }) => type in pushes) });
        },
      });
    const onLoss = alert('link_loss', 'read', 'write');
    return {
      services: [
        service('link_loss', onLoss),
        service('immediate_alert', alert('now', 'write_without_response')),
        service('tx_power', power),
      ],
      perform: (push) => device.publish(power, Buffer.of(push.dbm)),
      async disconnected({ reason }, own) {
        const asked = onLoss.value?.[0];
        if (reason === STATUS.timeout && asked)
          device.apply(await own.ask('bluetooth_ble_proximity_link_lost', { level: LEVELS[asked] }));
      },
    };
  },
});
