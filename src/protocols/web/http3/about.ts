import type { About } from '../../../kit/about.ts';
import { webExamples } from '../../../kit/web/examples.ts';

export default {
  summary: 'Web sites and APIs over HTTP/3, with HTTP/2 and HTTP/1.1 on the same port',
  keywords: ['quic'],
  aliases: { 'http/3': {}, h3: {} },
  byDefault: '404',
  encrypts: true,
  onlyByName: true,
  supports: [
    'HTTP/3 on UDP',
    'HTTP/2 and HTTP/1.1 over TLS on TCP, whose responses carry `Alt-Svc`',
    'all that [http](http.md) does, with the same event and actions',
  ],
  lacks: ['0-RTT', 'server push', 'WebTransport', 'Windows, and macOS on x64'],
  notes: [
    'QUIC is a native library of 120 MB, which is installed on demand. Agree when asked, pass `--yes`, or run `netget --setup http3`.',
    'Most builds of curl lack `--http3`, so the command that is printed at the start uses TCP, and shows the `Alt-Svc` header.',
    'That library owns its UDP socket, so `--capture` holds only the TCP side. Over QUIC, the faults `drop` and `stall` lose the reply, `one_byte_writes` does nothing, and the others that spoil bytes close the connection.',
    '`max_connections` counts QUIC and TCP connections apart. The client speaks only HTTP/3. It checks a certificate for a name, so with an address other than loopback it needs `server_name`.',
  ],
  peers: { server: ['ngtcp2', 'aioquic'], client: ['ngtcp2'] },
  examples: webExamples('HTTP/3'),
} satisfies About;
