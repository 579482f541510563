import { type About, rule } from '../../../kit/about.ts';

export default {
  summary: 'The etcd key-value store, with its v3 API',
  keywords: ['etcdctl'],
  supports: [
    'ranges, with limits, sorting and past revisions',
    'transactions, nested too',
    'watches, from a past revision too',
    'leases, and so locks and elections',
    'compaction',
    'logins, TLS, `/version` and `/health`',
  ],
  lacks: [
    'more than one member',
    'roles, and managing users',
    'snapshots',
    'periodic progress notices and fragments in a watch',
    'the v2 API and the JSON gateway',
  ],
  notes: [
    '`data` is JSON or YAML that maps each key to its value. A value that is not text is kept as JSON.',
    "Each write of a transaction's chosen branch is an event, and one refusal refuses the whole. Its comparisons and reads, and every watch, see the store alone and not what handlers answer.",
    'The past may take a quarter of `max_store_mb`, and is then compacted. A watch that has fallen behind that is cancelled. A transaction has at most 128 operations, a stream 10,000 watches and the store 100,000 leases.',
    'A client that watches needs `listen` to stay. An error from the server does not fail it.',
  ],
  peers: { server: ['etcdctl', 'kube-apiserver'], client: ['etcd'] },
  examples: [
    {
      server: {
        sentence: 'etcd server: reading /alpha gives "first text", and writing /beta fails with "second text"',
        event_handlers: [
          rule('etcd_get', { key: '/alpha' }, { type: 'send_etcd_value', value: 'first text' }),
          rule('etcd_put', { key: '/beta' }, { type: 'send_etcd_error', message: 'second text' }),
        ],
      },
      client: {
        sentence: 'get /alpha, then set /gamma to "third text"',
        steps: [
          { type: 'etcd_get', key: '/alpha' },
          { type: 'etcd_put', key: '/gamma', value: 'third text' },
        ],
      },
      prints: 'first text\nOK\n',
    },
    {
      server: { sentence: "An etcd that holds a wizard school's settings. Make up the values" },
      client: { sentence: 'read /delta', steps: [{ type: 'etcd_get', key: '/delta' }] },
    },
  ],
} satisfies About;
