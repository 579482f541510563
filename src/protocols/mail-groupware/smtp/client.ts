import { z } from 'zod';
import { defineClient, heard, type Link } from '../../../kit/client.ts';
import { ClientWire, credentialField, lacksTls, mailClientParams } from '../../../kit/mail-client.ts';
import { MECHANISMS, saslAnswers } from '../../../kit/mail-sasl.ts';
import { dotted } from '../../../kit/mail-wire.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { action, hidden, Invalid } from '../../../kit/vocabulary.ts';
import { addressesIn, bareAddress } from '../../../stores/mail/addresses.ts';
import { addressesField, compose, extraFields } from '../../../stores/mail/draft.ts';
import { type Bytes, fromText } from '../../../stores/mail/encodings.ts';
import { formatAddress } from '../../../transport/address.ts';
import { isAddress, type Reply, readReply } from './codec.ts';

const TLS_PORT = 465;
/** Commands and their replies must fit in the sockets' buffers, or each side waits for the other (RFC 2920, 3.1). */
const MAX_PIPELINED_RECIPIENTS = 50;

const fields = {
  from: z.string().max(1000),
  to: addressesField,
  subject: z.string().default('').meta({ model: 'required' }),
  body: z.string().optional().meta({ model: 'required' }),
  bcc: hidden(addressesField.optional()),
  ...extraFields,
  username: hidden(credentialField.optional()),
  password: hidden(credentialField.optional()),
  use_tls: hidden(z.boolean().optional()),
};
type Step = z.output<z.ZodObject<typeof fields>>;
type Access = Pick<Step, 'username' | 'password' | 'use_tls'>;

const events = {
  smtp_connected: heard({
    about: 'The client has connected, and logged in if it has a username.',
    fields: { smtp_server: z.string() },
    example: { smtp_server: '127.0.0.1:25' },
    opening: true,
  }),
  smtp_email_sent: heard({
    about: 'The server took a message, or refused it.',
    fields: {
      to: z.array(z.string()),
      subject: z.string(),
      success: z.boolean().describe('It was accepted for at least one recipient.'),
      response: z.string(),
      refused: z.array(z.string()).describe('The recipients that were turned down.'),
    },
    example: { to: ['beta@example.test'], subject: 'some subject', success: true, response: '250 OK', refused: [] },
    keys: ['success'],
  }),
};
type SmtpLink = Link<typeof events, ParamsOf<typeof mailClientParams>>;

function envelopeOf(step: Step): { from: string; to: string[] } {
  const read = (field: 'from' | 'to' | 'cc' | 'bcc'): string[] => {
    const written = step[field] ?? '';
    const addresses = addressesIn(fromText(written)).map(bareAddress);
    if (/\p{Cc}/u.test(written) || !addresses.every((address) => isAddress(address) && !address.endsWith('"')))
      throw new Invalid([field], 'must be like name@example.test or Name <name@example.test>');
    return addresses;
  };
  const [senders, to] = [read('from'), [...new Set([...read('to'), ...read('cc'), ...read('bcc')])]];
  if (senders.length > 1) throw new Invalid(['from'], 'must be one address');
  if (to.length === 0) throw new Invalid(['to'], 'must have an address');
  return { from: senders[0] ?? '', to };
}

const show = ({ code, lines }: Reply): string => `${code} ${lines.join(' ')}`.trim();
const isPositive = ({ code }: Reply): boolean => code < 300;
const next = (wire: ClientWire): Promise<Reply> => readReply(() => wire.replyLine());

async function say(wire: ClientWire, line: string): Promise<Reply> {
  await wire.send(fromText(`${line}\r\n`));
  return next(wire);
}

function expect(reply: Reply, code: number, what: string): Reply {
  if (reply.code !== code) throw new Error(`the server refused ${what}: ${show(reply)}`);
  return reply;
}

/** The server's extensions, each with its parameters. */
async function hello(wire: ClientWire): Promise<Map<string, string[]>> {
  const reply = await say(wire, 'EHLO localhost');
  const { lines } = expect(reply.code >= 500 ? await say(wire, 'HELO localhost') : reply, 250, 'the greeting');
  const offers = lines.slice(1).map((line) => line.toUpperCase().split(/[ =]/));
  return new Map(offers.map(([name = '', ...rest]) => [name, rest]));
}

function open(
  link: SmtpLink,
  { username, password = '', use_tls }: Access,
): Promise<[ClientWire, Map<string, string[]>]> {
  return ClientWire.open(link, TLS_PORT, async (wire) => {
    expect(await next(wire), 220, 'the connection');
    let offers = await hello(wire);
    if (wire.wantsTls(use_tls, username !== undefined)) {
      if (!offers.has('STARTTLS')) throw lacksTls();
      expect(await say(wire, 'STARTTLS'), 220, 'TLS');
      await wire.startTls();
      offers = await hello(wire);
    }
    if (username === undefined) return offers;
    const mechanism = MECHANISMS.find((name) => offers.get('AUTH')?.includes(name));
    if (!mechanism) throw new Error(`the server offers no PLAIN or LOGIN login${wire.isSecure ? '' : '; try use_tls'}`);
    let reply = await say(wire, `AUTH ${mechanism}`);
    for (const answer of saslAnswers(mechanism, { username, password }))
      if (reply.code === 334) reply = await say(wire, answer);
    expect(reply, 235, 'the login');
    return offers;
  });
}

interface Delivery {
  /** The reply that settled it. */
  reply: Reply;
  refused: [address: string, reply: Reply][];
}

async function deliver(
  wire: ClientWire,
  offers: Map<string, string[]>,
  from: string,
  to: string[],
  raw: Bytes,
): Promise<Delivery> {
  const isInternational = /[^ -~]/.test(from + to.join(''));
  if (isInternational && !offers.has('SMTPUTF8')) throw new Error('the server takes only addresses in ASCII');
  const options = [
    offers.has('SIZE') && ` SIZE=${raw.length}`,
    offers.has('8BITMIME') && /[\x80-\xff]/.test(raw) && ' BODY=8BITMIME',
    isInternational && ' SMTPUTF8',
  ];
  const commands = [`MAIL FROM:<${from}>${options.filter(Boolean).join('')}`, ...to.map((one) => `RCPT TO:<${one}>`)];
  const isAtOnce = offers.has('PIPELINING') && offers.has('CHUNKING') && to.length <= MAX_PIPELINED_RECIPIENTS;
  if (isAtOnce) await wire.send(`${fromText(commands.join('\r\n'))}\r\nBDAT ${raw.length} LAST\r\n${raw}`);
  const replies: Reply[] = [];
  for (const command of commands) {
    const reply = await (isAtOnce ? next(wire) : say(wire, command));
    if (reply.code === 421) throw new Error(`the server is closing the connection: ${show(reply)}`);
    replies.push(reply);
    if (!isAtOnce && !isPositive(replies[0] as Reply)) break;
  }
  const [sender, ...recipients] = replies as [Reply, ...Reply[]];
  const refused: Delivery['refused'] = isPositive(sender)
    ? recipients.flatMap((reply, at) => (isPositive(reply) ? [] : [[to[at] as string, reply]]))
    : [];
  const refusal = isPositive(sender) ? (refused.length === to.length ? recipients[0] : undefined) : sender;
  let last = isAtOnce ? await next(wire) : (refusal ?? (await say(wire, 'DATA')));
  if (!isAtOnce && !refusal && last.code < 400) {
    expect(last, 354, 'DATA');
    await wire.send(dotted(raw));
    last = await next(wire);
  }
  const reply = refusal ?? last;
  if (!isPositive(reply) && last.code !== 421) await say(wire, 'RSET');
  return { reply, refused };
}

export default defineClient({
  port: ({ implicit_tls }) => (implicit_tls ? TLS_PORT : 25),
  params: mailClientParams,
  replySecs: 60,
  events,
  actions: { send_email: action({ about: 'Send one message.', fields, check: envelopeOf }) },
  async connect(link) {
    const accessFor = (step: Access): Access => ({
      username: step.username ?? link.params.username,
      password: step.password ?? link.params.password,
      use_tls: step.use_tls ?? link.params.use_tls,
    });
    let access = accessFor({});
    let [wire, offers] = await open(link, access);
    void link.report('smtp_connected', { smtp_server: formatAddress(link.target) });
    return {
      async perform(step) {
        // SMTP has no way to log in again, so a step with a login of its own takes a new connection.
        if (JSON.stringify(accessFor(step)) !== JSON.stringify(access)) {
          access = accessFor(step);
          await wire.leave('QUIT');
          [wire, offers] = await open(link, access);
        }
        const { from, to } = envelopeOf(step);
        const { raw } = compose({ ...step, text: step.body });
        await wire.exchange(
          () => deliver(wire, offers, from, to, raw),
          ({ reply, refused }) => {
            const [success, response] = [isPositive(reply), show(reply)];
            const lines = refused.map(([address, why]) => `Refused ${address}: ${show(why)}\n`);
            const fields = {
              to,
              subject: step.subject,
              success,
              response,
              refused: refused.map(([address]) => address),
            };
            return link.report(
              'smtp_email_sent',
              fields,
              `${lines.join('')}${success ? 'Sent' : 'Not sent'}: ${response}\n`,
            );
          },
        );
      },
      close: () => wire.leave('QUIT'),
    };
  },
});
