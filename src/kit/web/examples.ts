import { type Example, rule, script } from '../about.ts';

const REQUEST = 'http_request';
const RESPONSE = 'send_http_response';
const SEND = 'send_http_request';

/** The examples of every version of HTTP. `name` is how a sentence calls it. */
export function webExamples(name: string): Example[] {
  return [
    {
      server: {
        sentence: `${name} server: /alpha says "first text", POST /beta gives 201 with "second text", and all other paths are 403`,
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
  ];
}
