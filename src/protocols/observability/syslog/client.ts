import { hostname as ownName } from 'node:os';
import { z } from 'zod';
import { oneLine } from '../../../base/text.ts';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { action, hidden, said } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { FRAMINGS, MAX_MESSAGE_BYTES } from './framing.ts';
import { FACILITIES, SD_NAME, SEVERITIES, usualName, writeMessage } from './messages.ts';
import { openSender } from './sender.ts';

const word = (most: number) =>
  z
    .string()
    .max(most)
    .regex(/^[!-~]+$/, 'must be printable ASCII with no spaces')
    .optional();
const sdName = z.string().regex(SD_NAME, 'must be 1 to 32 ASCII characters, with no space, =, " or ]');
const respelt = (name: unknown, names: readonly string[]): unknown =>
  typeof name === 'number'
    ? (names[name] ?? name)
    : typeof name === 'string' && !name.includes('{{')
      ? usualName(name)
      : name;

export default defineClient({
  port: 514,
  replySecs: 10,
  params: {
    protocol: said(
      z.enum(['udp', 'tcp']).optional().describe('The default is udp, unless the address starts with tcp://.'),
      /\b(?:(?:over|via|using|with)\s+)?(tcp|udp)\b/i,
      ([, name]) => name?.toLowerCase(),
    ),
    format: said(
      z.enum(['rfc5424', 'rfc3164']).default('rfc5424'),
      /\b(?:(?:in|as|using|with)\s+)?rfc\s*(5424|3164)\b(?:\s+format)?/i,
      ([, number]) => `rfc${number}`,
    ),
    framing: z.enum(FRAMINGS).default('octet_counting').describe('For TCP.'),
  },
  events: {
    syslog_connected: heard({
      ...connected,
      fields: { ...connected.fields, protocol: z.string() },
      example: { ...connected.example, protocol: 'udp' },
    }),
    syslog_message_sent: heard({
      about: 'The message has left. Syslog has no reply.',
      fields: { facility: z.string(), severity: z.string(), message: z.string() },
      example: { facility: 'user', severity: 'notice', message: 'some text' },
    }),
  },
  actions: {
    send_syslog_message: action({
      about: 'Log a message.',
      fields: {
        message: z.string(),
        severity: z.enum(SEVERITIES).default('notice'),
        facility: z.enum(FACILITIES).default('user'),
        app_name: word(48),
        hostname: hidden(word(255).describe("The default is this host's.")),
        proc_id: hidden(word(128)),
        msg_id: hidden(word(32)),
        structured_data: hidden(
          z
            .record(sdName, z.record(sdName, z.union([z.string(), z.array(z.string())])))
            .optional()
            .describe('Parameters by element.'),
        ),
      },
    }),
  },
  legacy: {
    send_syslog_message: (step) => ({
      ...step,
      severity: respelt(step.severity, SEVERITIES),
      facility: respelt(step.facility, FACILITIES),
    }),
  },
  async connect(link) {
    const { target, params, signal } = link;
    const { protocol = target.scheme === 'tcp' ? 'tcp' : 'udp', format } = params;
    const sender = await openSender(target, {
      framing: protocol === 'tcp' ? params.framing : undefined,
      waitSecs: params.reply_timeout_secs,
      signal,
      ended: (error) => signal.aborted || link.ended(error),
    });
    void link.report('syslog_connected', { remote_addr: formatAddress(target), protocol });
    return {
      async perform({
        facility,
        severity,
        message,
        hostname = ownName(),
        app_name = 'app',
        proc_id,
        msg_id,
        structured_data,
      }) {
        const priority = FACILITIES.indexOf(facility) * 8 + SEVERITIES.indexOf(severity);
        const header = { priority, format, hostname, appname: app_name, procid: proc_id, msgid: msg_id };
        const bytes = Buffer.from(writeMessage({ ...header, structured_data, message }, new Date()));
        if (bytes.length > MAX_MESSAGE_BYTES) throw new Error(`the message is over ${MAX_MESSAGE_BYTES} bytes`);
        await sender.send(bytes);
        await link.report(
          'syslog_message_sent',
          { facility, severity, message },
          `Sent ${facility}.${severity}: ${oneLine(message)}\n`,
        );
      },
      close: sender.close,
    };
  },
});
