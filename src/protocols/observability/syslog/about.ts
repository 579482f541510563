import { type About, rule } from '../../../kit/about.ts';

const MESSAGE = 'syslog_message';
const SEND = 'send_syslog_message';

export default {
  summary: 'Syslog: a collector of log messages, over UDP and TCP',
  keywords: ['syslogd', 'rsyslog', 'log collector'],
  neverReplies: true,
  forwardsByRule: true,
  supports: [
    'RFC 5424, with structured data, and RFC 3164',
    'UDP and TCP on one port',
    'octet counting, and messages that end in a line feed or a NUL',
    'messages of up to 65,535 bytes',
    'forwarding over UDP and TCP',
  ],
  lacks: ['TLS', 'RELP', '/dev/log', 'a queue for a collector that is down: such a message is dropped with a warning'],
  notes: [
    'Where no handler answers, a message is shown and journalled. `store_syslog_message` adds it to `netget_syslog_<UTC time>.log`, within the [limits of logs](../limits.md#files-databases-logs-and-tools). Text with no priority is `user.notice`.',
    '`forward_syslog` reaches only `allow_targets`. In a sentence, a host after "forward … to" is allowed. Up to 16 collectors stay connected.',
    'Rules may spell a severity as syslog.conf does, such as `err`. For errors and worse, match `severity_code: {$lt: 4}`.',
  ],
  peers: { server: ['logger', 'rsyslog', "Python's SysLogHandler"], client: ['rsyslog'] },
  examples: [
    {
      server: {
        sentence: 'Syslog server that takes every message, but drops those of the program alpha',
        event_handlers: [
          rule(MESSAGE, { appname: 'alpha' }, { type: 'ignore_syslog_message' }),
          rule(MESSAGE, undefined, { type: 'accept_syslog_message' }),
        ],
      },
      client: { sentence: 'log "first text"', steps: [{ type: SEND, message: 'first text' }] },
      prints: 'user.notice: first text',
    },
    {
      server: {
        sentence: 'Syslog: drop debug messages, and those that mention "beta"',
        event_handlers: [
          rule(MESSAGE, { severity: 'debug' }, { type: 'ignore_syslog_message' }),
          rule(MESSAGE, { message: { $glob: '*beta*' } }, { type: 'ignore_syslog_message' }),
        ],
      },
      client: {
        sentence: 'log "second text" at debug level, for local3',
        startup_params: { protocol: 'tcp' },
        steps: [{ type: SEND, message: 'second text', severity: 'debug', facility: 'local3' }],
      },
      prints: 'local3.debug: second text',
    },
    {
      server: { sentence: 'Syslog server that drops whatever would bore a wizard' },
      client: {
        sentence: 'send the warning "third text"',
        steps: [{ type: SEND, message: 'third text', severity: 'warning' }],
      },
    },
  ],
} satisfies About;
