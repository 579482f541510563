import { expect, test } from 'vitest';
import { readHints, splitInstances } from '../../src/planner/hints.ts';

test.for([
  ['HTTP on port 8080: /a says "on port 9"', 'http', undefined, 8080],
  ['https server on 0.0.0.0:8443', 'http', '0.0.0.0', 8443],
  ['A website about MySQL', 'http', undefined, undefined],
  ['Web server on 127.0.0.1 port 81, /x says 404', 'http', '127.0.0.1', 81],
  ['HTTP server: /old redirects to http://localhost:3000/new', 'http', undefined, undefined],
  ['HTTP on all interfaces on 80', 'http', '0.0.0.0', 80],
  ['GET /hello says hi on http port 80', 'http', undefined, 80],
  ['Get me an HTTP server on 127.0.0.1:8080 serving cats', 'http', '127.0.0.1', 8080],
  ['DNS server: example.com is at 1.2.3.4', 'dns', undefined, undefined],
  ['DNS over UDP resolving everything to 127.0.0.1 on port 5353', 'dns', undefined, 5353],
  ['DNS server that answers 10.0.0.1 for all, listen on [::1]:53', 'dns', '::1', 53],
  ['when clients connect to TCP port 7000, say hi', 'tcp', undefined, 7000],
  ['Send a greeting to every TCP client on port 7000', 'tcp', undefined, 7000],
  ['TCP server that says "HTTP is great"', 'tcp', undefined, undefined],
])('reads a server: %s', ([sentence, protocol, host, port]) => {
  const hints = readHints(sentence);
  expect([hints.role, hints.protocol.entry.name, hints.host, hints.port]).toEqual(['server', protocol, host, port]);
});

test.for([
  ['Connect to 127.0.0.1:8080 as an HTTP client and GET /x', 'http', '127.0.0.1:8080'],
  ['GET http://example.com/a?b=1', 'http', 'http://example.com'],
  ['fetch /a from example.com over HTTPS', 'http', 'example.com'],
  ['Connect to [::1]:7000 over TCP and send "hi"', 'tcp', '[::1]:7000'],
  ['connect to localhost on port 7000 with TCP', 'tcp', 'localhost:7000'],
  ['send "ping" to 127.0.0.1:9 over UDP', 'udp', '127.0.0.1:9'],
  ['telnet to 127.0.0.1:23 and run ls', 'telnet', '127.0.0.1:23'],
  ['telnet 127.0.0.1 2323 and run ls', 'telnet', '127.0.0.1:2323'],
  ['look up example.com via DNS at 127.0.0.1:5353', 'dns', '127.0.0.1:5353'],
  ['resolve app.test using 127.0.0.1:5353 with DNS', 'dns', '127.0.0.1:5353'],
])('reads a client: %s', ([sentence, protocol, remote]) => {
  const hints = readHints(sentence);
  expect([hints.role, hints.protocol.entry.name, hints.remote]).toEqual(['client', protocol, remote]);
});

test('leaves everything but the address for the model', () => {
  expect(readHints('HTTP on port 8080: /a says "on port 9"').rest).toBe('HTTP: /a says "on port 9"');
  expect(readHints('GET http://example.com/a?b=1').rest).toBe('GET /a?b=1');
});

test('is complete only when no word is left over', () => {
  expect(readHints('Please start a DNS server on port 5353.').complete).toBe(true);
  expect(readHints('TCP chat server on port 7').complete).toBe(false);
});

test('splits where a second instance has its own address', () => {
  expect(splitInstances('HTTP on 8080, and a DNS server on 5353: a.test is 1.1.1.1')).toEqual([
    'HTTP on 8080',
    'DNS server on 5353: a.test is 1.1.1.1',
  ]);
  expect(splitInstances('HTTP on 8080: /a says "x and DNS on 53"')).toHaveLength(1);
  expect(splitInstances('A website about TCP and UDP')).toHaveLength(1);
});

test('never drops a request for TLS', () => {
  expect(readHints('TCP server with TLS on port 1').protocol.entry.name).toBe('tls');
  expect(readHints('HTTP over TLS on port 1').protocol.params).toEqual({ tls_enabled: true });
  expect(readHints('telnet with TLS').protocol).toMatchObject({ entry: undefined, text: 'telnet over TLS' });
});

test("reads a local protocol's path", () => {
  expect(readHints('a unix socket at /tmp/a.sock that echoes')).toMatchObject({ role: 'server', path: '/tmp/a.sock' });
  expect(readHints('Connect to the unix socket ./a.sock and send hi')).toMatchObject({
    role: 'client',
    remote: './a.sock',
  });
});

test('takes no everyday word for a misspelt protocol', () => {
  expect(readHints('a pet server').protocol).toBeUndefined();
});
