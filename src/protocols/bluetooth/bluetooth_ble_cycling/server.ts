import { z } from 'zod';
import { AttError } from '../../../kit/ble/att.ts';
import { type Characteristic, service, standard } from '../../../kit/ble/database.ts';
import type { Central } from '../../../kit/ble/peripheral.ts';
import { constant, defineSensor, IN_KMH, measuredIn } from '../../../kit/ble/sensor.ts';
import { Rotor } from './rotor.ts';

/** The circumference of a 700x25C tyre, which most apps assume. */
const WHEEL_METRES = 2.105;
const WHEEL_AND_CRANK = 3;
// Cycling Speed and Cadence Service, 1.6 and 3.4.
const [SET_COUNT, RESPONSE] = [0x01, 0x10];
const RESULTS = { done: 1, unsupported: 2, invalid: 3 };
const NOT_SUBSCRIBED = 0x81;

export default defineSensor({
  protocol: 'bluetooth_ble_cycling',
  deviceName: 'netget bike',
  appearance: 0x0485,
  setter: ['set_ride', 'Say how the bicycle moves. What is left out stays as it is.'],
  readings: {
    speed_kmh: { schema: z.number().min(0).max(500), usual: 25, wording: IN_KMH },
    cadence_rpm: { schema: z.number().min(0).max(500), usual: 80, wording: measuredIn('rpm') },
  },
  intervalSecs: 1,
  services({ device, measure }) {
    const [wheel, crank] = [new Rotor(2 ** 32), new Rotor(2 ** 16)];
    const measurement = measure('csc_measurement', ({ speed_kmh, cadence_rpm }) => {
      const now = performance.now() / 1000;
      wheel.advance(now, speed_kmh / 3.6 / WHEEL_METRES);
      crank.advance(now, cadence_rpm / 60);
      return {
        wheel_revolutions: wheel.turns,
        wheel_secs: wheel.lastTurnSecs,
        crank_revolutions: crank.turns,
        crank_secs: crank.lastTurnSecs,
      };
    });
    const control: Characteristic<Central> = standard('sc_control_point', {
      write({ gatt }, value) {
        if (!gatt.isSubscribed(control)) throw new AttError(NOT_SUBSCRIBED);
        const [operation] = value;
        if (operation === undefined) throw new AttError('invalid_length');
        const result = operation !== SET_COUNT ? 'unsupported' : value.length === 5 ? 'done' : 'invalid';
        if (result === 'done') wheel.turns = value.readUInt32LE(1);
        return () => device.publish(control, Buffer.of(RESPONSE, operation, RESULTS[result]));
      },
    });
    const features = constant('csc_feature', { features: WHEEL_AND_CRANK });
    return [service('cycling_speed_and_cadence', measurement, features, control)];
  },
});
