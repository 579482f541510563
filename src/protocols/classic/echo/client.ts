import { z } from 'zod';
import { asLine } from '../../../base/text.ts';
import { bytesOf, describeBytes, incomingBytes, outgoingBytes, showBytes } from '../../../kit/bytes.ts';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { askOverTcp, askOverUdp, eachAlone } from '../../../kit/one-exchange.ts';
import { transportParams } from '../../../kit/small-services.ts';
import { action } from '../../../kit/vocabulary.ts';

const PAUSE_MS = 500;

/** Some servers drop what they still owe once the input ends, so it ends when as much is back, or the reply pauses. */
function overTcp(link: Parameters<typeof askOverTcp>[0], sent: Buffer): Promise<Buffer> {
  let pause: NodeJS.Timeout | undefined;
  return askOverTcp(link, sent, (bytes, finishSending) => {
    clearTimeout(pause);
    if (bytes >= sent.length) finishSending();
    else if (bytes > 0) pause = setTimeout(finishSending, PAUSE_MS);
  }).finally(() => clearTimeout(pause));
}

export default defineClient({
  port: 7,
  replySecs: 5,
  params: transportParams,
  events: {
    echo_connected: connected,
    echo_response_received: heard({
      about: 'The server sent bytes back.',
      fields: { ...incomingBytes, matches: z.boolean().describe('They are those that were sent.') },
      example: { data: 'some text', encoding: 'utf8', text: 'some text', matches: true },
    }),
  },
  actions: { send_echo_data: action({ about: 'Send bytes.', fields: outgoingBytes, check: bytesOf }) },
  connect: (link) =>
    eachAlone(link, 'echo_connected', async (step) => {
      const sent = bytesOf(step);
      const reply = await (link.params.transport === 'udp' ? askOverUdp(link, () => sent) : overTcp(link, sent));
      if (reply.length === 0 && sent.length > 0) throw new Error('the server sent nothing back');
      const fields = { ...describeBytes(reply), matches: reply.equals(sent) };
      await link.report('echo_response_received', fields, asLine(showBytes(reply)));
    }),
});
