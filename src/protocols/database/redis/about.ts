import { type About, rule } from '../../../kit/about.ts';

const COMMAND = 'redis_command';
const send = (command: string) => ({ type: 'execute_redis_command', command });

export default {
  summary: 'A key-value store with lists, hashes, sets and pub/sub',
  keywords: ['valkey', 'redis-cli'],
  aliases: { rediss: { tls_enabled: true } },
  supports: [
    'RESP2 and RESP3, inline commands and pipelining, with any bytes in keys and values',
    'keys, expiry, strings, bits, hashes, lists, sets and sorted sets, with their blocking and SCAN commands',
    'MULTI and WATCH',
    'pub/sub, with patterns and shard channels',
    'AUTH, HELLO, 16 databases, INFO, CONFIG GET, COMMAND and CLIENT',
    'TLS',
  ],
  lacks: [
    'Lua scripts and functions, streams, geo and HyperLogLog commands, BITFIELD, SORT, LCS, DUMP, OBJECT, SWAPDB, MONITOR, CONFIG SET and ACL. They pass on to the model if there is an instruction, and are otherwise unknown commands',
    'persistence, eviction, replication, clustering, client tracking and keyspace notifications',
  ],
  notes: [
    'With no instruction this is a working Redis in memory. Handlers come before the store, so a rule can make one command fail while the rest work. A Redis and a memcached server that have one `store` name share the strings of database 0. When nothing can answer, the peer gets `ERR unavailable` or `ERR overloaded` and stays connected.',
    'HELLO, PING, SELECT, CLIENT, COMMAND, QUIT, RESET, PUBSUB, the unsubscribing and transaction commands, and a bare INFO before any other request are answered in code. One becomes a `redis_command` event only if a rule singles it out by `name` or `command`, as do SUBSCRIBE and PUBLISH, which otherwise have events of their own. AUTH goes only to `redis_login`, and is accepted when no login is demanded. Ten failed logins end the connection.',
    "At EXEC, handlers are asked about each queued command in turn, and the commands that they leave to the store then run together. A handler's reply takes that command's place in the result. A command that the store lacks is answered when it is queued.",
    'With `on_miss: "model"`, the model invents a key that has never existed when a command outside a transaction reads its value, up to four keys a command. A key that was deleted, flushed or has expired is never invented. These are remembered in a filter of 2 MiB, which forgets none; after a million of them, about one new key in 500 is taken for a deleted one.',
    'Limits: 16 MiB a string, 32 MiB and 1,048,576 words a command (10 words of 16 KiB before a login), 64 KiB an inline command, 128 MiB a reply, 1,024 bytes a pattern, 64 MiB a transaction, and 16 MiB of subscriptions a connection. A subscriber with 32 MiB unread is cut off. A subscriber or a blocked client may be silent for seven days. Past `max_store_mb`, which counts as 700 at most, commands that add data get the OOM error. A key is charged 128 bytes besides its contents, and an element 48, or 96 in a sorted set.',
    'It reports version 7.2.0, and is tested against Redis 7.0. Known differences from that: scores are printed in their shortest form (1.1, as from Redis 7.2); INCRBYFLOAT reads its numbers as doubles; numbers cannot be in hex; unordered replies come in another order; COMMAND DOCS is empty and INFO has fewer fields; SUBSCRIBE, HELLO and AUTH are refused inside MULTI; SETBIT and SETRANGE copy the string. A scan works from a list of names that is made when it starts. 1,024 scans are kept, and an older one starts again.',
    "The client prints replies as redis-cli does to a pipe, with bytes that are not UTF-8 as hex. An error reply is printed and is no failure. Set `listen` for a client that should stay for a channel's messages.",
  ],
  peers: { server: ['redis-cli', 'ioredis', 'redis-py'], client: ['redis-server'] },
  examples: [
    {
      server: {
        sentence: 'Redis where GET alpha returns "first text", and DEL fails with "second text"',
        event_handlers: [
          rule(COMMAND, { name: 'GET', key: 'alpha' }, { type: 'redis_bulk_string', value: 'first text' }),
          rule(COMMAND, { name: 'DEL' }, { type: 'redis_error', message: 'second text' }),
        ],
      },
      client: {
        sentence: 'send SET beta 7, and then get alpha and beta',
        steps: [send('SET beta 7'), send('GET alpha'), send('GET beta')],
      },
      prints: 'OK\nfirst text\n7\n',
    },
    {
      server: { sentence: 'Redis that plays the cache of a game about wizards' },
      client: { sentence: 'send GET gamma', steps: [send('GET gamma')] },
    },
    {
      server: {
        sentence: 'Redis with the password delta, where FLUSHALL fails with "third text"',
        startup_params: { users: { default: 'delta' } },
        event_handlers: [rule(COMMAND, { name: 'FLUSHALL' }, { type: 'redis_error', message: 'third text' })],
      },
      client: {
        sentence: 'log in with the password delta, and set alpha to "first text"',
        startup_params: { password: 'delta' },
        steps: [send('SET alpha "first text"')],
      },
      prints: 'OK\n',
    },
  ],
} satisfies About;
