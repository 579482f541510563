import { z } from 'zod';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { eachAlone } from '../../../kit/one-exchange.ts';
import { hearOnce, transportParams } from '../../../kit/small-services.ts';
import { fromCrlf } from '../../../kit/text-lines.ts';
import { action } from '../../../kit/vocabulary.ts';

export default defineClient({
  port: 17,
  replySecs: 5,
  params: transportParams,
  events: {
    qotd_connected: connected,
    qotd_response_received: heard({
      about: 'The server sent a quote.',
      fields: { text: z.string() },
      example: { text: 'some text' },
    }),
  },
  actions: { query_qotd: action({ about: 'Ask for a quote.' }) },
  obviousStep: () => ({ type: 'query_qotd' }),
  connect(link) {
    async function perform(): Promise<void> {
      const text = fromCrlf(await hearOnce(link));
      await link.report('qotd_response_received', { text: text.trim() }, text);
    }
    return eachAlone(link, 'qotd_connected', perform);
  },
});
