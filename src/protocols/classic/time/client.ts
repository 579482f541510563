import { z } from 'zod';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { fromEraSeconds } from '../../../kit/clock-offset.ts';
import { eachAlone } from '../../../kit/one-exchange.ts';
import { hearOnce, transportParams } from '../../../kit/small-services.ts';
import { action } from '../../../kit/vocabulary.ts';
import { decode } from '../../../wire/layout.ts';
import { timeReply } from './packets.ts';

export default defineClient({
  port: 37,
  replySecs: 5,
  params: transportParams,
  events: {
    time_connected: connected,
    time_response_received: heard({
      about: 'The server told the time.',
      fields: { time: z.string(), unix_time: z.int(), offset_secs: z.int().describe('Above 0, the server is ahead.') },
      example: { time: '2030-01-01T12:00:00Z', unix_time: 1_893_499_200, offset_secs: 0 },
    }),
  },
  actions: { query_time: action({ about: 'Ask for the time.' }) },
  obviousStep: () => ({ type: 'query_time' }),
  connect(link) {
    async function perform(): Promise<void> {
      const reply = await hearOnce(link);
      // GNU inetd sends a whole time_t, whose first four bytes are the time.
      if (reply.length !== 4 && reply.length !== 8)
        throw new Error(`its reply has ${reply.length} bytes, and a time has 4`);
      const unix_time = fromEraSeconds(decode(timeReply, reply).seconds);
      const time = new Date(unix_time * 1000).toISOString().replace('.000', '');
      const offset_secs = unix_time - Math.floor(Date.now() / 1000);
      await link.report('time_response_received', { time, unix_time, offset_secs }, `${time}\n`);
    }
    return eachAlone(link, 'time_connected', perform);
  },
});
