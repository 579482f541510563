import { type About, rule, script } from '../../../kit/about.ts';

const REQUEST = 'http_request';
const RESPONSE = 'send_http_response';
const SEND = 'send_http_request';

export default {
  summary: 'Web sites and APIs over HTTP/1.1 and HTTPS',
  keywords: [
    'website',
    'web site',
    'web server',
    'webserver',
    'web page',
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
    'a static site from the [file store](../files.md), with ranges and validators',
  ],
  lacks: ['HTTP/2 and HTTP/3', 'upgrades and CONNECT', 'compression', 'following redirects in the client'],
  notes: [
    'A rule for GET answers HEAD too. A request that no handler answers gets 404, or goes to the model when there is an instruction. A failure gets 503.',
    "Without a `Content-Type`, a body that is JSON is sent as JSON. A rule's or a model's body that starts with a tag is sent as HTML. A script has to ask for HTML, so that an echo cannot become a page. Anything else is plain text.",
    'Headers are limited to 32 KiB (431), and bodies to `max_body_bytes` (413). A server holds at most 256 MiB of request bodies at once (503), and closes a connection with over 1,024 requests waiting.',
    "The client prints each response's body. Its status is in the log line.",
  ],
  peers: { server: ['curl', 'wget'], client: ['nginx', 'busybox httpd'] },
  examples: [
    {
      server: {
        sentence:
          'HTTP server: /alpha says "first text", POST /beta gives 201 with "second text", and all other paths are 403',
        event_handlers: [
          rule(REQUEST, { path: '/alpha' }, { type: RESPONSE, status: 200, body: 'first text' }),
          rule(REQUEST, { path: '/beta', method: 'POST' }, { type: RESPONSE, status: 201, body: 'second text' }),
          rule(REQUEST, undefined, { type: RESPONSE, status: 403, body: 'Forbidden' }),
        ],
      },
      client: {
        sentence: 'GET /alpha, then POST "third text" to /beta',
        steps: [
          { type: SEND, method: 'GET', path: '/alpha' },
          { type: SEND, method: 'POST', path: '/beta', body: 'third text' },
        ],
      },
      prints: 'first text\nsecond text\n',
    },
    {
      server: { sentence: 'A web site about wizards. Make up the pages' },
      client: { sentence: 'fetch the front page', steps: [{ type: SEND, method: 'GET', path: '/' }] },
    },
    {
      server: {
        sentence: 'Web server where /gamma?n=4 returns the square of n',
        event_handlers: [
          script(
            REQUEST,
            { path: '/gamma' },
            "function handle(type, event) { const n = Number(event.query.n); return [{type: 'send_http_response', status: 200, body: String(n * n)}]; }",
          ),
        ],
      },
      client: { sentence: 'request /gamma?n=7', steps: [{ type: SEND, method: 'GET', path: '/gamma?n=7' }] },
      prints: '49',
    },
    {
      server: {
        sentence: 'API: /delta returns the JSON {"key":"value"}, /epsilon moved to /delta',
        event_handlers: [
          rule(REQUEST, { path: '/delta' }, { type: RESPONSE, status: 200, body: '{"key":"value"}' }),
          rule(
            REQUEST,
            { path: '/epsilon' },
            { type: RESPONSE, status: 301, body: '', headers: { Location: '/delta' } },
          ),
        ],
      },
      client: {
        sentence: 'get /delta with the header X-Name: value',
        steps: [{ type: SEND, method: 'GET', path: '/delta', headers: { 'X-Name': 'value' } }],
      },
      prints: '{"key":"value"}',
    },
  ],
} satisfies About;
