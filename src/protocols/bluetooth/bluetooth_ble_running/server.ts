import { z } from 'zod';
import { service } from '../../../kit/ble/database.ts';
import { constant, defineSensor, IN_KMH, measuredIn } from '../../../kit/ble/sensor.ts';

/** The feature bit for telling walking from running. */
const TELLS_GAIT = 4;
const RUNNING_KMH = 7.5;

export default defineSensor({
  protocol: 'bluetooth_ble_running',
  deviceName: 'netget foot pod',
  appearance: 0x0440,
  setter: ['set_pace', 'Say how the runner moves. What is left out stays as it is.'],
  readings: {
    speed_kmh: { schema: z.number().min(0).max(900), usual: 10, wording: IN_KMH },
    steps_per_min: {
      schema: z.int().min(0).max(255),
      usual: 160,
      wording: measuredIn(String.raw`spm|steps\s+(?:per|a)\s+minute`),
    },
  },
  intervalSecs: 1,
  services: ({ measure }) => [
    service(
      'running_speed_and_cadence',
      measure('rsc_measurement', (readings) => ({ ...readings, is_running: readings.speed_kmh >= RUNNING_KMH })),
      constant('rsc_feature', { features: TELLS_GAIT }),
    ),
  ],
});
