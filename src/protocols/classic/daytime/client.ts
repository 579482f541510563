import { z } from 'zod';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { eachAlone } from '../../../kit/one-exchange.ts';
import { hearOnce, transportParams } from '../../../kit/small-services.ts';
import { fromCrlf } from '../../../kit/text-lines.ts';
import { action } from '../../../kit/vocabulary.ts';

export default defineClient({
  port: 13,
  replySecs: 5,
  params: transportParams,
  events: {
    daytime_connected: connected,
    daytime_response_received: heard({
      about: 'The server sent the date and time.',
      fields: { text: z.string() },
      example: { text: 'Tue, 01 Jan 2030 12:00:00 GMT' },
    }),
  },
  actions: { query_daytime: action({ about: 'Ask for the date and time.' }) },
  obviousStep: () => ({ type: 'query_daytime' }),
  connect(link) {
    async function perform(): Promise<void> {
      const text = fromCrlf(await hearOnce(link));
      await link.report('daytime_response_received', { text: text.trim() }, text);
    }
    return eachAlone(link, 'daytime_connected', perform);
  },
});
