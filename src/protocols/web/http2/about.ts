import type { About } from '../../../kit/about.ts';
import { webExamples } from '../../../kit/web/examples.ts';

export default {
  summary: 'Web sites and APIs over HTTP/2, plain (h2c) or with TLS',
  keywords: [],
  aliases: { 'http/2': {}, h2c: {}, h2: { tls_enabled: true } },
  byDefault: '404',
  onlyByName: true,
  supports: [
    'h2c with prior knowledge, and h2 by ALPN',
    'HTTP/1.1 on the same port',
    'requests that are answered side by side, and cancelled one by one',
    'server push',
    'all that [http](http.md) does, with the same event and actions',
  ],
  lacks: ['`Upgrade: h2c`, which is answered in HTTP/1.1', 'priorities', 'trailers from handlers', 'CONNECT'],
  notes: [
    'A connection has up to 128 requests open. One whose body or reader stalls for `idle_timeout_secs` is reset, and the others go on.',
    'The client speaks only HTTP/2, and refuses pushes.',
    'It also passes with curl, nghttp, h2load and nghttpd. Those use nghttp2, as Node does, so they do not count towards maturity.',
  ],
  peers: { server: ['Chromium'], client: ['nginx'] },
  examples: webExamples('HTTP/2'),
} satisfies About;
