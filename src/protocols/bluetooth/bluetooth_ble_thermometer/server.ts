import { z } from 'zod';
import { service } from '../../../kit/ble/database.ts';
import { constant, defineSensor, IN_DEGREES } from '../../../kit/ble/sensor.ts';

const BODY = 2;

export default defineSensor({
  protocol: 'bluetooth_ble_thermometer',
  deviceName: 'netget thermometer',
  appearance: 0x0300,
  setter: ['set_temperature', 'Say what the temperature is.'],
  readings: { celsius: { schema: z.number().min(-273.15).max(10_000), usual: 37, wording: IN_DEGREES } },
  intervalSecs: 5,
  services: ({ measure }) => [
    service(
      'health_thermometer',
      measure('temperature_measurement', (readings) => readings),
      constant('temperature_type', { temperature_type: BODY }),
    ),
  ],
});
