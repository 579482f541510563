import { z } from 'zod';
import { service } from '../../../kit/ble/database.ts';
import { defineSensor, measuredIn } from '../../../kit/ble/sensor.ts';

export default defineSensor({
  protocol: 'bluetooth_ble_battery',
  deviceName: 'netget battery',
  appearance: 0,
  setter: ['set_battery_level', 'Say how full the battery is.'],
  readings: { percent: { schema: z.int().min(0).max(100), usual: 100, wording: measuredIn('%|percent') } },
  intervalSecs: 60,
  services: ({ measure }) => [
    service(
      'battery',
      measure('battery_level', (readings) => readings),
    ),
  ],
});
