import type { About } from '../../../kit/about.ts';
import { webExamples } from '../../../kit/web/examples.ts';

export default {
  summary: 'Web sites and APIs over HTTP/1.1 and HTTPS',
  keywords: [
    'website',
    'web site',
    'web server',
    'webserver',
    'web page',
    'static site',
    'static file server',
    'web app',
    'web service',
    'rest api',
    'json api',
    'webhook',
    'api',
    'blog',
  ],
  aliases: { https: { tls_enabled: true } },
  byDefault: '404',
  supports: [
    'keep-alive and pipelining',
    'HEAD',
    'binary and chunked bodies',
    '`Expect: 100-continue`',
    'HTTPS',
    'HTTP/2 for clients that ask for it, as [http2](http2.md) describes',
    '[replies that stream](../services/web.md#replies-that-stream)',
    'a static site from the [file store](../services/files.md), with ranges and validators',
  ],
  lacks: ['upgrades and CONNECT, which websocket and proxy have', 'compression', 'following redirects in the client'],
  notes: [
    'A rule for GET answers HEAD too. A request that no handler answers gets 404, or goes to the model when there is an instruction. A failure gets 503.',
    "Without a `Content-Type`, a body that is JSON is sent as JSON. A rule's or a model's body that starts with a tag is sent as HTML. A script has to ask for HTML, so that an echo cannot become a page. Anything else is plain text.",
    'Headers are limited to 32 KiB (431), and bodies to `max_body_bytes` (413). A server holds at most 256 MiB of request bodies at once (503), and closes a connection with over 1,024 requests waiting.',
    "The client prints each response's body. Its status is in the log line.",
  ],
  peers: { server: ['curl', 'wget'], client: ['nginx', 'busybox httpd'] },
  examples: webExamples('HTTP'),
} satisfies About;
