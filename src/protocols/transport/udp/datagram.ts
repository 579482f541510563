import { z } from 'zod';
import { bytesOf } from '../../../kit/bytes.ts';
import { Invalid } from '../../../kit/vocabulary.ts';
import { parseTarget } from '../../../transport/address.ts';
import { MAX_DATAGRAM_BYTES } from '../../../transport/udp.ts';

export const addressField = z.string().refine((text) => parseTarget(text), 'must be host:port');

export function checkDatagram(action: Parameters<typeof bytesOf>[0]): void {
  if (bytesOf(action).length > MAX_DATAGRAM_BYTES) throw new Invalid(['data'], `is over ${MAX_DATAGRAM_BYTES} bytes`);
}
