import { z } from 'zod';

/** An optional text in an advertisement. Together they must fit in one frame. */
export function advertisedText(maxBytes = 255): z.ZodOptional<z.ZodString> {
  return z
    .string()
    .min(1)
    .refine((text) => Buffer.byteLength(text) <= maxBytes, `must be at most ${maxBytes} bytes`)
    .refine((text) => !text.includes('\0'), 'must hold no NUL')
    .optional();
}

export const vlanField = z.int().min(1).max(4094).optional();

export const BEACON_NOTE =
  'The server asks once what to advertise, and code repeats that. A later advertisement, from a handler, a task or the operator, replaces it. Both roles keep up to 256 neighbours. The client only listens, so it may take a whole interval to hear a neighbour.';
