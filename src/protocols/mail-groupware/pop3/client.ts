import { z } from 'zod';
import { defineClient, heard } from '../../../kit/client.ts';
import { ClientWire, lacksTls, MAX_REPLY_BYTES, mailClientParams } from '../../../kit/mail-client.ts';
import { briefMessage, messageFields } from '../../../kit/mail-message.ts';
import { TOO_LARGE } from '../../../kit/mail-wire.ts';
import { action, hidden } from '../../../kit/vocabulary.ts';
import { type Bytes, fromText, toText, withCrlf, withLf } from '../../../stores/mail/encodings.ts';
import { readMessage } from '../../../stores/mail/reading.ts';
import { formatAddress } from '../../../transport/address.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';

const TLS_PORT = 995;
const MULTILINE = /^(?:(?:RETR|TOP) |(?:LIST|UIDL|CAPA)$)/i;

interface Reply {
  isOk: boolean;
  status: string;
  block?: Bytes;
}

async function say(wire: ClientWire, command?: string): Promise<Reply> {
  if (command) await wire.send(fromText(`${command}\r\n`));
  const status = toText(await wire.replyLine());
  if (!/^(?:\+OK|-ERR)/.test(status)) throw new PeerFault('the reply is not POP3');
  const isOk = status.startsWith('+');
  if (!isOk || !MULTILINE.test(command ?? '')) return { isOk, status };
  const block = wire.got(await wire.block(MAX_REPLY_BYTES));
  if (block === TOO_LARGE) throw new OverLimit(`a reply is over ${MAX_REPLY_BYTES} bytes`);
  return { isOk, status, block };
}

function expect({ isOk, status }: Reply, what: string): void {
  if (!isOk) throw new Error(`the server refused ${what}: ${status}`);
}

export default defineClient({
  port: ({ implicit_tls }) => (implicit_tls ? TLS_PORT : 110),
  params: mailClientParams,
  replySecs: 60,
  events: {
    pop3_connected: heard({
      about: 'The client has connected, and logged in if it has a username.',
      fields: { pop3_server: z.string() },
      example: { pop3_server: '127.0.0.1:110' },
      opening: true,
    }),
    pop3_response_received: heard({
      about: 'The server replied to a command.',
      fields: {
        response: z.string().describe('The status line, and any lines after it.'),
        is_ok: z.boolean(),
        command: z.string().describe('Its name, such as RETR.'),
        message: hidden(z.object(messageFields).optional().describe('What RETR or TOP brought, parsed.')),
      },
      example: { response: '+OK 2 320', is_ok: true, command: 'STAT' },
      keys: ['command', 'response', 'is_ok'],
      brief: ({ message, response, ...rest }) => ({
        ...rest,
        ...(message ? briefMessage({ ...message }) : { response }),
      }),
    }),
  },
  actions: {
    send_pop3_command: action({
      about: 'Send one command, such as "STAT", "LIST", "RETR 1" or "DELE 1".',
      fields: {
        command: z
          .string()
          .trim()
          .max(1024)
          .regex(/^\P{Cc}+$/u, 'must be one line')
          .refine((text) => !/^(?:STLS|AUTH)\b/i.test(text), 'is sent for you. Set use_tls, or username and password'),
      },
    }),
  },
  async connect(link) {
    const { username, password = '', use_tls } = link.params;
    const secure = async (wire: ClientWire): Promise<void> => {
      if (!(await say(wire, 'STLS')).isOk) throw lacksTls();
      await wire.startTls();
    };
    const [wire] = await ClientWire.open(link, TLS_PORT, async (opening) => {
      expect(await say(opening), 'the connection');
      if (opening.wantsTls(use_tls, username !== undefined)) await secure(opening);
      if (username === undefined) return;
      expect(await say(opening, `USER ${username}`), 'the login');
      expect(await say(opening, `PASS ${password}`), 'the login');
    });
    void link.report('pop3_connected', { pop3_server: formatAddress(link.target) });
    return {
      async perform(step) {
        const command = String(step.command.split(' ')[0]).toUpperCase();
        await wire.exchange(
          async () => {
            if (wire.wantsTls(use_tls, command === 'USER' || command === 'PASS')) await secure(wire);
            return say(wire, step.command);
          },
          ({ isOk, status, block }) => {
            const response = `${status}\n${withLf(toText(block ?? ''))}`;
            const message = block !== undefined && /^(?:RETR|TOP)$/.test(command) && readMessage(withCrlf(block));
            const fields = { response: response.slice(0, -1), is_ok: isOk, command, ...(message && { message }) };
            return link.report('pop3_response_received', fields, response);
          },
        );
      },
      close: () => wire.leave('QUIT'),
    };
  },
});
