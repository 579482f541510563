import { type About, rule, script } from '../../../kit/about.ts';

const RECEIVED = 'tls_data_received';
const send = (data: string): { type: string; data: string } => ({ type: 'send_tls_data', data });

export default {
  summary: 'Raw bytes over TLS, for a format of your own',
  keywords: ['ssl', 'mtls'],
  generic: true,
  supports: [
    'TLS 1.2 and 1.3',
    'a certificate for each name (SNI)',
    'ALPN',
    'client certificates',
    'text and binary data',
    'a greeting',
    'gathering a message with `wait_for_more`, up to 1 MiB',
  ],
  lacks: ['framing: an event holds whatever has arrived', 'STARTTLS', 'revocation checks', 'encrypted private keys'],
  notes: [
    'The name that a client asks for picks one of `certificates`. For any other name the local CA issues a certificate, and the last 256 are kept. With `cert_path`, `common_name` or `san_dns_names`, other names get that one certificate instead.',
    'A client certificate that `client_ca_path` does not vouch for ends the connection, with `request` too. So a subject in an event is always a verified one.',
    'The server closes the connection when nothing answers an event.',
    'Both roles also pass with the openssl command and socat. Those use OpenSSL, as Node does, so they do not count towards maturity.',
  ],
  peers: { server: ['wget (GnuTLS)'], client: ["etcd (Go's TLS)"] },
  examples: [
    {
      server: {
        sentence: 'TLS server that echoes what it receives',
        event_handlers: [rule(RECEIVED, undefined, send('{{event.data}}'))],
      },
      client: { sentence: 'send the line "first text"', steps: [send('first text\n')] },
      prints: 'first text\n',
    },
    {
      server: {
        sentence: 'TLS server: greet with "first text". When it gets ALPHA, answer "second text"',
        event_handlers: [
          rule('tls_connection_opened', undefined, send('first text\n')),
          rule(RECEIVED, { text: 'ALPHA' }, send('second text\n')),
        ],
      },
      client: { sentence: 'send ALPHA', steps: [send('ALPHA\n')] },
      prints: 'first text\nsecond text\n',
    },
    {
      server: {
        sentence: 'TLS server that sends the input back in lower case',
        event_handlers: [
          script(
            RECEIVED,
            undefined,
            "function handle(type, event) { return [{type: 'send_tls_data', data: event.data.toLowerCase()}]; }",
          ),
        ],
      },
      client: { sentence: 'send BETA', steps: [send('BETA\n')] },
      prints: 'beta\n',
    },
    {
      server: { sentence: 'TLS server that chats like a wizard' },
      client: { sentence: 'say gamma', steps: [send('gamma\n')] },
    },
  ],
} satisfies About;
