import { type About, rule } from '../../../kit/about.ts';

const COMMAND = 'memcached_command';
const send = (command: string) => ({ type: 'execute_memcached_command', command });

export default {
  summary: 'A cache of values by key',
  keywords: ['memcache'],
  supports: [
    'get, gets, gat, gats, set, add, replace, append, prepend, cas, delete, incr, decr, touch, flush_all, stats, version, verbosity and quit',
    'flags, expiry, noreply and pipelining, with any bytes in values',
    'TLS',
  ],
  lacks: [
    'the binary protocol, whose first request gets the status "not supported" and a close',
    'meta commands, logins, UDP and eviction',
  ],
  notes: [
    'With no instruction this is a working memcached in memory. Handlers come before the store. A Redis and a memcached server that have one `store` name share the strings of database 0. Keys of other types are misses here, and flush_all leaves them.',
    'version, verbosity, quit and malformed commands are answered in code. A rule that singles out version or verbosity makes it an event. When nothing can answer, or an action does not fit the command, the peer gets `SERVER_ERROR unavailable` or `SERVER_ERROR overloaded` and stays connected. With `on_miss: "model"`, the model invents the value of a key that has never existed.',
    'Limits: 250 bytes a key, 1 MiB a value and 256 KiB a command line. Past `max_store_mb` a write gets `SERVER_ERROR out of memory storing object`. As in memcached, a set that fails for size removes the old value.',
    'It is tested against memcached 1.6.18. Known differences: a number that incr or decr makes shorter is not padded with spaces; the 1 MiB counts the value alone; stats has fewer fields, and none for items or slabs; a delayed flush_all waits 24 days at most.',
    'The client takes `set KEY VALUE`, quoted as for redis-cli, and works out the length. It prints a line for each key that it reads, which is empty for a miss and hex for bytes that are not text. An error reply is printed and is no failure.',
  ],
  peers: { server: ['libmemcached', 'pymemcache'], client: ['memcached'] },
  examples: [
    {
      server: {
        sentence: 'Memcached where get alpha returns "first text", and delete fails with "second text"',
        event_handlers: [
          rule(COMMAND, { name: 'get', key: 'alpha' }, { type: 'memcached_value', value: 'first text' }),
          rule(COMMAND, { name: 'delete' }, { type: 'memcached_error', message: 'second text' }),
        ],
      },
      client: {
        sentence: 'store "third text" under beta, and then get alpha and beta',
        steps: [send('set beta "third text"'), send('get alpha'), send('get beta')],
      },
      prints: 'STORED\nfirst text\nthird text\n',
    },
    {
      server: { sentence: 'Memcached that plays the cache of a game about wizards' },
      client: { sentence: 'send get gamma', steps: [send('get gamma')] },
    },
  ],
} satisfies About;
