import { z } from 'zod';
import { withoutEmpty } from '../../../base/json.ts';
import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { shellWord } from '../../../base/text.ts';
import { overTcp } from '../../../kit/over-tcp.ts';
import { overUdp } from '../../../kit/over-udp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer } from '../../../kit/server.ts';
import { action, hidden, request } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { messagesOn, trimmed } from './framing.ts';
import { FACILITIES, priorityIn, readMessage, SEVERITIES, usualName } from './messages.ts';
import { collectorAt, type Relay, withRelay } from './relay.ts';

const otherText = hidden(z.string().max(16_000).optional().describe('The default is the message as it came.'));
const optionalText = z.string().optional();

const events = {
  syslog_message: request({
    about: `A peer logs a message, whose severity is ${SEVERITIES.join(', ')}.`,
    fields: {
      severity: z.string(),
      appname: optionalText,
      message: z.string(),
      facility: z.string().describe('Such as auth, daemon or local0.'),
      hostname: optionalText,
      source_ip: z.string(),
      timestamp: hidden(optionalText.describe('As the sender wrote it.')),
      procid: hidden(optionalText),
      msgid: hidden(optionalText),
      structured_data: z
        .record(z.string(), z.record(z.string(), z.union([z.string(), z.array(z.string())])))
        .optional()
        .describe('Parameters by element. One that comes several times is a list.'),
      severity_code: hidden(z.int().describe('0 is an emergency, and 7 is debug.')),
      facility_code: hidden(z.int()),
      priority: hidden(z.int()),
      format: hidden(z.enum(['rfc5424', 'rfc3164'])),
      raw_message: hidden(z.string()),
    },
    example: {
      severity: 'notice',
      facility: 'user',
      hostname: 'host',
      appname: 'app',
      message: 'some text',
      source_ip: '127.0.0.1',
      severity_code: 5,
      facility_code: 1,
      priority: 13,
      format: 'rfc5424',
      raw_message: '<13>1 - host app - - - some text',
    },
    answers: {
      accept_syslog_message: action({ about: 'Take it, and do no more.' }),
      store_syslog_message: action({ about: "Add it to this server's log file.", fields: { message: otherText } }),
      forward_syslog: action({
        about: 'Send it on to another collector.',
        fields: {
          target: z
            .string()
            .refine(collectorAt, 'must be like 192.0.2.1:514, or tcp://192.0.2.1:514')
            .describe('host:port for UDP, or tcp://host:port. It must be in allow_targets.'),
          message: otherText,
        },
        target({ target }) {
          const collector = collectorAt(String(target));
          return collector ? formatAddress(collector) : target;
        },
      }),
      ignore_syslog_message: action({ about: 'Drop it.', fields: { reason: hidden(optionalText) }, effect: 'silent' }),
    },
    keys: ['severity', 'facility', 'appname', 'hostname', 'message'],
    scripted: ['severity_code'],
    normalize: { severity: usualName, facility: usualName },
    meaning: ({ priority, hostname, appname, message }) => ({ priority, hostname, appname, message }),
  }),
};
type SyslogPeer = Peer<typeof events>;

const store = () => [{ type: 'accept_syslog_message' } as const];

function take(peer: SyslogPeer, framed: Buffer, relay: Relay): MaybeAsync<void> {
  const bytes = trimmed(framed);
  if (bytes.length === 0) return;
  const raw_message = bytes.toString();
  const { priority, ...parts } = readMessage(raw_message);
  const [facility_code, severity_code] = [priority >> 3, priority & 7];
  const names = { severity: String(SEVERITIES[severity_code]), facility: String(FACILITIES[facility_code]) };
  const fields = withoutEmpty({
    ...names,
    ...parts,
    source_ip: peer.remote.host,
    severity_code,
    facility_code,
    priority,
    raw_message,
  });
  return after(peer.ask('syslog_message', fields, { store, bytes: 2 * bytes.length }), (answer) => {
    const forwards = (answer.ok ? answer.actions : []).flatMap((step) => {
      if (step.type === 'store_syslog_message') peer.appendToLog('syslog', step.message ?? raw_message);
      const target = step.type === 'forward_syslog' && collectorAt(step.target);
      if (!target) return [];
      // An action may always name its peer. But a datagram's source can be forged, and syslog never replies.
      if (!peer.mayReach(target)) {
        peer.warn(`did not forward: ${formatAddress(target)} is not in allow_targets`);
        return [];
      }
      const { message = raw_message } = step;
      const head = Buffer.from(priorityIn(message) ? '' : `<${priority}>`);
      return relay.forward(target, Buffer.concat([head, message === raw_message ? bytes : Buffer.from(message)]));
    });
    return forwards.length > 0 ? Promise.all(forwards).then(() => {}) : undefined;
  });
}

export default defineServer({
  port: 514,
  timeouts: [300, 3600],
  events,
  stateless: true,
  listeners: [
    withRelay((relay) => overUdp((peer: SyslogPeer, bytes) => take(peer, bytes, relay)), true),
    withRelay((relay) =>
      overTcp(async (peer: SyslogPeer, stream) => {
        for await (const bytes of messagesOn(stream)) await take(peer, bytes, relay);
      }),
    ),
  ],
  tryWith({ host, port }, _params, { facility = 'user', severity = 'notice', appname, message = 'hello' }) {
    const level =
      ['emerg', 'alert', 'crit', 'err'][SEVERITIES.indexOf(usualName(String(severity)) as never)] ?? severity;
    const tag = appname ? ['-t', appname] : [];
    return ['logger', '-n', host, '-P', port, '-p', `${facility}.${level}`, ...tag, message]
      .map(String)
      .map(shellWord)
      .join(' ');
  },
});
