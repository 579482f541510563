import { type Example, rule } from '../about.ts';

const REQUEST = 'proxy_request';
const allow_targets = ['alpha.test'];

/** `name` is how a sentence calls the protocol. */
export function proxyExamples(name: string): Example[] {
  return [
    {
      server: {
        sentence: `${name}: alpha.test/beta says "first text", block gamma.test, and let delta.test through`,
        event_handlers: [
          rule(
            REQUEST,
            { host: 'alpha.test', path: '/beta' },
            { type: 'send_http_response', status: 200, body: 'first text' },
          ),
          rule(REQUEST, { host: 'gamma.test' }, { type: 'deny_target' }),
          rule(REQUEST, { host: 'delta.test' }, { type: 'allow_target' }),
        ],
      },
      client: {
        sentence: 'fetch http://alpha.test/beta',
        steps: [{ type: 'send_http_request', method: 'GET', url: 'http://alpha.test/beta' }],
        allow_targets,
      },
      prints: 'first text\n',
    },
    {
      server: { sentence: `A ${name} that makes up every site, as wizards would write it` },
      client: {
        sentence: 'get alpha.test',
        steps: [{ type: 'send_http_request', method: 'GET', url: 'http://alpha.test/' }],
        allow_targets,
      },
    },
  ];
}
