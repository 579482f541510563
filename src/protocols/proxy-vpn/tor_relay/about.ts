import { type About, rule } from '../../../kit/about.ts';

export default {
  summary: 'A Tor relay for private tests, which is never an exit, and a client that goes through your own tor',
  keywords: ['tor bridge', 'onion router'],
  aliases: { tor: {} },
  unpaired: true,
  supports: [
    'link versions 4 and 5, with RSA and Ed25519 identities',
    'CREATE_FAST and ntor circuits of one hop',
    'circuit and stream SENDMEs, with the digests of version 1',
    'BEGIN_DIR, with its own signed descriptor and other documents from handlers',
    "BEGIN streams, which handlers answer in the host's place",
    "as a client: HTTP, HTTPS or plain bytes through a tor's SOCKS port, with names left for tor to resolve",
  ],
  lacks: [
    'onward traffic: it opens no connection, resolves no name and extends no circuit',
    'a consensus, so a tor that has only this relay stops short of a full bootstrap',
    'lasting keys: each start makes new ones, so give tor a new DataDirectory',
    'ntor v3, congestion control, onion services, and checking who another relay is',
    'the bodies of directory uploads',
  ],
  notes: [
    'It is for testing and observation, not for protecting real traffic. It publishes itself nowhere.',
    'A link has at most 64 circuits and 16 streams. A forged or replayed cell closes it. With no handler, a document is not found and a BEGIN is refused.',
    "The client's `remote_addr` is the SOCKS port of a tor that you run, and not a relay. Its targets must be in `allow_targets`. In the last example a SOCKS server stands in for tor.",
  ],
  peers: { server: ['tor'], client: ['tor'] },
  examples: [
    {
      server: {
        sentence: 'Tor relay: the document /tor/alpha says "first text", and a stream to beta.test gets "second text"',
        event_handlers: [
          rule(
            'tor_directory_request',
            { path: '/tor/alpha' },
            { type: 'send_directory_response', body: 'first text' },
          ),
          rule('tor_stream_request', { host: 'beta.test' }, { type: 'accept_stream' }),
          rule('tor_stream_data', { host: 'beta.test' }, { type: 'send_stream_data', data: 'second text' }),
        ],
      },
    },
    { server: { sentence: 'A Tor relay that makes up every document, as wizards would write it' } },
    {
      server: {
        protocol: 'socks5',
        sentence: 'SOCKS5 proxy: alpha.test says "first text"',
        event_handlers: [
          rule(
            'proxy_request',
            { host: 'alpha.test' },
            { type: 'send_http_response', status: 200, body: 'first text' },
          ),
        ],
      },
      client: {
        sentence: 'fetch http://alpha.test/beta',
        steps: [{ type: 'send_http_request', method: 'GET', url: 'http://alpha.test/beta' }],
        allow_targets: ['alpha.test'],
      },
      prints: 'first text\n',
    },
  ],
} satisfies About;
