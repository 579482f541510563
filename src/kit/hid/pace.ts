import { z } from 'zod';

/** For a keyboard or a mouse, whose host loses what comes too early or too fast. */
export const paceParams = {
  start_delay_ms: z
    .int()
    .min(0)
    .max(600_000)
    .default(1000)
    .describe('How long after the host starts to read the first report leaves. A desktop needs a moment to notice it.'),
  report_gap_ms: z.int().min(0).max(10_000).default(5).describe('The time between reports. A keystroke is two.'),
};
