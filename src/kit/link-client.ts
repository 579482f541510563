import { z } from 'zod';
import { heard } from './client.ts';

/** The opening event of a client on an interface. */
export const attached = heard({
  about: 'The client is on its interface.',
  fields: { interface: z.string(), mac_address: z.string().optional() },
  example: { interface: 'eth0', mac_address: '02:00:00:00:00:02' },
  opening: true,
});
