// The startup parameters of both roles, and the controller that they open.
import { z } from 'zod';
import { openHci } from '../../transport/hci.ts';
import type { ParamsOf } from '../server.ts';
import { said } from '../vocabulary.ts';
import { Controller, type ControllerListener } from './controller.ts';
import { ADDRESS_PATTERN } from './fields.ts';

export const controllerParams = {
  baud_rate: said(
    z.int().min(1200).max(4_000_000).default(115_200).describe("A serial line's speed."),
    /(?:\b(?:at|with)\s+)?\b(\d+)\s*baud\b/i,
  ),
  flow_control: z.boolean().default(true).describe('Use RTS and CTS on a serial line.'),
  address: z
    .string()
    .regex(ADDRESS_PATTERN, 'must be like C0:11:22:33:44:55')
    .regex(/^[c-f]/i, 'must start with C, D, E or F, as a static random address does')
    .optional()
    .describe('Our static random address. Without it, one is made up and kept until the process ends.'),
};

/** It is not yet started. */
export async function openController(
  name: string,
  { baud_rate, flow_control }: ParamsOf<typeof controllerParams>,
  address: string,
  listener: ControllerListener,
  signal: AbortSignal,
): Promise<Controller> {
  const stream = await openHci(name, { baudRate: baud_rate, hasFlowControl: flow_control }, signal);
  return new Controller(name, stream, address, listener);
}
