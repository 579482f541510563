import { z } from 'zod';
import { defineClient } from '../../../kit/client.ts';
import { dnsClient, dnsDialogue } from '../../../kit/dns/asking.ts';
import { type Exchange, overDatagrams, overStream } from '../../../kit/dns/exchange.ts';

const overEither: Exchange = async (...query) => {
  const first = await overDatagrams(...query);
  return first.flag_tc ? overStream(...query) : first;
};

export default defineClient({
  ...dnsClient,
  port: 53,
  params: {
    transport: z
      .enum(['udp', 'tcp'])
      .default('udp')
      .describe('With udp, a truncated reply is asked for again over TCP.'),
  },
  connect: async (link) => dnsDialogue(link, link.params.transport === 'udp' ? overEither : overStream),
});
