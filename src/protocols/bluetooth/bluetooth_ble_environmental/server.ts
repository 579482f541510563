import { z } from 'zod';
import { service } from '../../../kit/ble/database.ts';
import { defineSensor, IN_DEGREES, measuredIn } from '../../../kit/ble/sensor.ts';

export default defineSensor({
  protocol: 'bluetooth_ble_environmental',
  deviceName: 'netget environment',
  appearance: 0x0540,
  setter: ['set_environment', 'Say what the sensor measures. What is left out stays as it is.'],
  readings: {
    celsius: { schema: z.number().min(-273.15).max(327.67), usual: 20, wording: IN_DEGREES },
    humidity: {
      schema: z.number().min(0).max(100).describe('In percent.'),
      usual: 50,
      wording: measuredIn(String.raw`(?:%|percent)(?:\s+(?:relative\s+)?humidity)?`),
    },
    pressure_hpa: { schema: z.number().min(0).max(100_000), usual: 1013.25, wording: measuredIn('hpa|mbar') },
  },
  intervalSecs: 5,
  services: ({ measure }) => [
    service(
      'environmental_sensing',
      measure('temperature', ({ celsius }) => ({ celsius })),
      measure('humidity', ({ humidity }) => ({ percent: humidity })),
      measure('pressure', ({ pressure_hpa }) => ({ hpa: pressure_hpa })),
    ),
  ],
});
