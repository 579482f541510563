import { z } from 'zod';
import { service } from '../../../kit/ble/database.ts';
import { constant, defineSensor, measuredIn } from '../../../kit/ble/sensor.ts';

const CHEST = 1;

export default defineSensor({
  protocol: 'bluetooth_ble_heart_rate',
  deviceName: 'netget heart rate',
  appearance: 0x0340,
  setter: ['set_heart_rate', 'Say what the heart rate is.'],
  readings: {
    bpm: {
      schema: z.int().min(0).max(65_535).describe('Beats a minute.'),
      usual: 70,
      wording: measuredIn(String.raw`bpm|beats\s+(?:per|a)\s+minute`),
    },
  },
  intervalSecs: 1,
  services: ({ measure }) => [
    service(
      'heart_rate',
      measure('heart_rate_measurement', (readings) => readings),
      constant('body_sensor_location', { location: CHEST }),
    ),
  ],
});
