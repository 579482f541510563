import { StringDecoder } from 'node:string_decoder';
import { z } from 'zod';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { streamDialogue } from '../../../kit/replies.ts';
import { action, hidden } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { Connection } from '../../../transport/connection.ts';
import { connectTcp } from '../../../transport/tcp.ts';
import { OPTIONS, Telnet, toTerminal } from './codec.ts';
import { sendDataAs } from './legacy.ts';

export default defineClient({
  port: 23,
  replySecs: 5,
  hearsUnasked: true,
  events: {
    telnet_connected: connected,
    telnet_data_received: heard({
      about: 'The server sent text.',
      fields: { data: z.string().describe('Lines end in LF.'), raw_hex: hidden(z.string()) },
      example: { data: 'some text', raw_hex: '736f6d652074657874' },
    }),
    telnet_option_negotiated: heard({
      about: 'The server proposed an option, and was answered. Only a handler that names this event hears of it.',
      fields: { command: z.string(), option: z.int(), option_name: z.string().optional() },
      example: { command: 'WILL', option: 1, option_name: 'ECHO' },
      housekeeping: true,
    }),
  },
  actions: {
    send_command: action({
      about: 'Type a line and press Enter.',
      fields: { command: z.string().regex(/^[^\r\n]*$/, 'must be one line') },
    }),
    send_text: action({ about: 'Type text, with no Enter.', fields: { text: z.string() }, hidden: true }),
  },
  legacy: { send_data: sendDataAs('send_text', 'text') },
  async connect(link) {
    const stream = new Connection(await connectTcp(link.target, link.signal));
    const decoder = new StringDecoder();
    const proposals: { command: string; option: number; option_name?: string }[] = [];
    const telnet = new Telnet(
      (bytes) => stream.write(bytes),
      [OPTIONS.ECHO, OPTIONS.SUPPRESS_GO_AHEAD],
      (command, option) =>
        proposals.push({
          command,
          option,
          option_name: Object.entries(OPTIONS).find(([, code]) => code === option)?.[0],
        }),
    );
    void link.report('telnet_connected', { remote_addr: formatAddress(link.target) });
    return streamDialogue(link, stream, {
      encode: (step) => toTerminal(step.type === 'send_command' ? `${step.command}\n` : step.text),
      async receive(onHeard) {
        const chunk = await stream.read();
        if (!chunk) return false;
        const data = decoder.write(telnet.decode(chunk));
        if (data) onHeard();
        for (const proposal of proposals.splice(0)) await link.report('telnet_option_negotiated', proposal);
        if (data) await link.report('telnet_data_received', { data, raw_hex: chunk.toString('hex') }, data);
        return true;
      },
    });
  },
});
