import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { serve, testEngine } from '../support/engine.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dial } from '../support/sockets.ts';
import { realMemcached, seeded } from './key-servers.ts';
import { output, python } from './peers.ts';

describe('the server', () => {
  test("passes libmemcached's test of the text protocol", async () => {
    const { port } = await serve({ protocol: 'memcached' });
    expect(await output('memccapable', ['-a', '-h', '127.0.0.1', '-p', String(port)])).toContain('All tests passed');
  });

  test("keeps a file for libmemcached's tools", async () => {
    const servers = `--servers=127.0.0.1:${(await serve({ protocol: 'memcached' })).port}`;
    await output('memccp', [servers, '--basename', join(scratch({ note: 'two\r\nlines' }), 'note')]);
    expect(await output('memccat', [servers, 'note'])).toBe('two\r\nlines\n');
    expect(await output('memcstat', [servers])).toContain('curr_items: 1');
    expect((await run('memccat', [servers, '--binary', 'note'])).status).not.toBe(0);
    await output('memcrm', [servers, 'note']);
    expect((await run('memccat', [servers, 'note'])).status).not.toBe(0);
  });

  test('serves pymemcache', async () => {
    const code = `
import sys
from pymemcache import serde
from pymemcache.client.base import Client
c = Client(('127.0.0.1', int(sys.argv[1])), serde=serde.pickle_serde)
c.set_many({'bytes': bytes(range(256)) * 2000, 'object': {'a': [1]}, 'n': 5})
assert c.get('bytes') == bytes(range(256)) * 2000
value, token = c.gets('n')
print(c.get_many(['object', 'none']), c.cas('n', 6, token), c.cas('n', 7, token), c.incr('n', 10), c.decr('n', 99))
print(c.add('n', 1, noreply=False), c.touch('n', -1, noreply=False), c.get('n'), c.stats()[b'curr_items'])`;
    expect(await python(code, (await serve({ protocol: 'memcached' })).port)).toBe(
      "{'object': {'a': [1]}} True False 16 0\nFalse True None 2\n",
    );
  });
});

test('the client talks to memcached, and goes on after an error', async () => {
  const rig = testEngine();
  const commands = [
    'SET a "two words"',
    'set n 1',
    'incr a 1',
    'incr n 41',
    'get a none n',
    'cas n 5 3',
    'gets n',
    'bogus',
  ];
  const client = await rig.connect({
    protocol: 'memcached',
    remote_addr: `127.0.0.1:${await realMemcached()}`,
    steps: [...commands, 'stats'].map((command) => ({ type: 'execute_memcached_command', command })),
  });
  expect(client.failure).toBeUndefined();
  expect(rig.printed()).toContain(
    'STORED\nSTORED\nCLIENT_ERROR cannot increment or decrement non-numeric value\n42\ntwo words\n\n42\nSTORED\n5\n4\nERROR\npid ',
  );
});

function commandsFor(seed) {
  const { below, pick } = seeded(seed);
  const key = () => (below(60) ? pick(['a', 'b', 'c', '\xc3\xa9']) : 'k'.repeat(250));
  const exptime = () => pick([0, 0, 0, 1000, -1, 2_592_001, 2_100_000_000]);
  const quiet = () => pick(['', '', '', ' noreply']);
  const store = (name, extra = '') => {
    const value = pick(['', 'x', 'two\r\nlines', '\x00\xff', '7', '41']);
    return `${name} ${key()} ${pick([0, 5, 4_294_967_295])} ${exptime()} ${value.length}${extra}${quiet()}\r\n${value}`;
  };
  const makers = [
    () => store(pick(['set', 'set', 'add', 'replace', 'append', 'prepend'])),
    () => store('set'),
    () => store('cas', ' 999999999'),
    () => `${pick(['get', 'gets'])} ${key()} ${key()}`,
    () => `${pick(['gat', 'gats'])} ${exptime()} ${key()}`,
    () => `delete ${key()}${pick(['', '', ' 0', ' 5'])}${quiet()}`,
    () => `touch ${key()} ${below(9) ? exptime() : 'x'}${quiet()}`,
    // A counter has a key of its own that is never read, since memcached pads one that shrinks.
    () => `${pick(['incr', 'decr'])} n ${pick([1, 50, '18446744073709551615', '18446744073709551616', -1, 'x'])}`,
    () => pick(['set n 0 0 2\r\n10', 'set n 0 0 1\r\nx', 'set n 0 0 0\r\n', 'delete n']),
    () =>
      pick(['', 'bogus', 'get', 'GET a', 'set a', 'set a x 0 1', 'set a 0 0 -1', 'gat x a', 'incr n', 'verbosity 0']),
    () => pick([`delete ${'k'.repeat(251)}`, 'set a 0 0 1\r\nxyz', 'flush_all x', 'touch a', 'verbosity', 'gat 5']),
  ];
  return Array.from({ length: 4000 }, () => pick(makers)());
}

test.for([1, 2])('the replies are those of memcached, for seed %i', async (seed) => {
  const commands = [...commandsFor(seed), `set a 0 0 2000000\r\n${'x'.repeat(2e6)}`, 'get a', 'flush_all', 'get b c'];
  const [ours, real] = await Promise.all(
    [(await serve({ protocol: 'memcached' })).port, await realMemcached()].map(async (port) => {
      const peer = await dial(port);
      peer.socket.write(`${commands.join('\r\nversion\r\n')}\r\nquit\r\n`, 'latin1');
      await peer.ended();
      const text = peer.bytes().toString('latin1');
      return text.replace(/^(VALUE [^ ]+ \d+ \d+) \d+/gm, '$1 cas').split(/VERSION .*\r\n/);
    }),
  );
  expect(real).toHaveLength(commands.length);
  const differences = commands
    .map((command, at) => [command.slice(0, 60), ours[at], real[at]])
    .filter(([, a, b]) => a !== b);
  expect(differences.slice(0, 8).map((one) => JSON.stringify(one))).toEqual([]);
});
