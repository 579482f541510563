import { z } from 'zod';
import { service } from '../../../kit/ble/database.ts';
import { constant, defineSensor, measuredIn } from '../../../kit/ble/sensor.ts';

/** The feature bits for a resolution of 5 g. */
const FINEST = 7 << 3;
const GRAMS_A_POUND = 453.592_37;

export default defineSensor({
  protocol: 'bluetooth_ble_weight_scale',
  deviceName: 'netget scale',
  appearance: 0x0c80,
  setter: ['set_weight', 'Say what is on the scale.'],
  readings: {
    kg: {
      // The highest value on the wire means that the measurement failed.
      schema: z.number().min(0).max(327.67),
      usual: 70,
      wording: measuredIn('kg|kilo(?:gram)?s?|lbs?|pounds?', (value, unit) =>
        unit.startsWith('k') ? value : Math.round(value * GRAMS_A_POUND) / 1000,
      ),
    },
  },
  intervalSecs: 0,
  services: ({ measure }) => [
    service(
      'weight_scale',
      constant('weight_scale_feature', { features: FINEST }),
      measure('weight_measurement', (readings) => readings),
    ),
  ],
});
