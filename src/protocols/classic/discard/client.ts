import { z } from 'zod';
import { plural } from '../../../base/text.ts';
import { bytesOf, outgoingBytes } from '../../../kit/bytes.ts';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { askOverTcp, eachAlone } from '../../../kit/one-exchange.ts';
import { transportParams } from '../../../kit/small-services.ts';
import { action } from '../../../kit/vocabulary.ts';
import type { Address } from '../../../transport/address.ts';
import { connectUdp } from '../../../transport/udp.ts';

async function sendDatagram(target: Address, bytes: Buffer): Promise<void> {
  const troubles: Error[] = [];
  const socket = await connectUdp(target, { receive() {}, trouble: (error) => troubles.push(error) });
  socket.send(bytes, target);
  await socket.stop();
  if (troubles[0]) throw troubles[0];
}

export default defineClient({
  port: 9,
  replySecs: 5,
  params: transportParams,
  events: {
    discard_connected: connected,
    discard_data_sent: heard({ about: 'The bytes have left.', fields: { length: z.int() }, example: { length: 9 } }),
  },
  actions: { send_discard_data: action({ about: 'Send bytes.', fields: outgoingBytes, check: bytesOf }) },
  connect: (link) =>
    eachAlone(link, 'discard_connected', async (step) => {
      const bytes = bytesOf(step);
      if (link.params.transport === 'udp') await sendDatagram(link.target, bytes);
      else await askOverTcp(link, bytes, (_heard, finishSending) => finishSending());
      await link.report('discard_data_sent', { length: bytes.length }, `Sent ${plural(bytes.length, 'byte')}\n`);
    }),
});
