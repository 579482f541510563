import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { PAIRS } from '../../scripts/pairs.ts';
import { exampleActions } from '../../src/manual/protocol-page.ts';
import { PROTOCOLS } from '../../src/protocols/registry.ts';
import { testEngine } from '../support/engine.ts';
import { NETGET, run, startNetget } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { dial, freePort, listen } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { ALL_BYTES, daemon, output, PYTHON, python } from './peers.ts';
import { startMariadb, startPostgres } from './real-databases.ts';

const EXAMPLES = fileURLToPath(new URL('../../examples/', import.meta.url));

/** `session` must print the same through the proxy, from its recording, and from the frozen document. */
async function throughProxy(protocol, handler, session) {
  const [file, frozen] = ['answers.jsonl', 'frozen.yaml'].map((name) => join(scratch(), name));
  const document = (upstream) =>
    JSON.stringify([
      {
        type: 'open_server',
        protocol,
        port: 0,
        event_handlers: [{ event_pattern: '*', handler: { type: 'proxy', ...handler, upstream } }],
      },
    ]);
  const live = await startNetget(['--no-model', '--record', file, '--freeze', frozen, document(handler.upstream)]);
  const printed = await session(live.port);
  live.child.kill();
  await live.exited;
  expect(live.journal().filter(({ answered_by }) => answered_by === 'proxy').length).toBeGreaterThan(1);
  expect(readFileSync(frozen, 'utf8') + readFileSync(file, 'utf8')).not.toContain('hunter22');
  expect(readFileSync(frozen, 'utf8')).not.toContain('crumbs77');
  expect(await session((await startNetget(['--replay', file, document('127.0.0.1:2')])).port)).toBe(printed);
  expect(await session((await startNetget(['--no-model', '--load', frozen])).port)).toBe(printed);
  return printed;
}

test('HTTP is proxied, recorded and frozen', async () => {
  const orders = [];
  const upstream = createServer(async (request, response) => {
    if (request.method === 'POST') orders.push(`${await buffer(request)} at ${request.url}`);
    if (request.url === '/api/login') response.setHeader('Set-Cookie', ['id=crumbs77; Path=/', 'b=2']);
    response.end(request.url === '/api/bytes' ? ALL_BYTES : orders.join());
  });
  const session = async (port) => {
    const curl = (path, ...more) => run('curl', ['-sS', '--noproxy', '*', ...more, `127.0.0.1:${port}${path}`]);
    const replies = [
      await curl('/orders'),
      await curl('/a%20b%2F?q=%26', '-d', 'tea'),
      await curl('/orders'),
      await curl('/login'),
      await curl('/bytes'),
    ];
    return replies.map(({ bytes }) => bytes.toString('latin1')).join('|');
  };
  const order = 'tea at /api/a%20b%2F?q=%26';
  expect(await throughProxy('http', { upstream: `http://127.0.0.1:${await listen(upstream)}/api` }, session)).toBe(
    ['', order, order, order, ALL_BYTES.toString('latin1')].join('|'),
  );
});

test('DNS is, from unbound', async () => {
  const port = await freePort();
  const config = `server:\ninterface: 127.0.0.1@${port}\nusername: ""\nchroot: ""\npidfile: ""\nuse-syslog: no\nlocal-zone: "test." static\nlocal-data: "a.test. 77 MX 5 mail.test."\n`;
  await daemon('unbound', ['-d', '-c', join(scratch({ config }), 'config')], () => dial(port).catch(() => false));
  const session = async (at) =>
    (await output('dig', ['@127.0.0.1', '-p', at, 'a.test', 'MX', 'b.test', 'A']))
      .match(/status: \w+|77\sIN\s.*/g)
      .join();
  expect(await throughProxy('dns', { upstream: `127.0.0.1:${port}` }, session)).toBe(
    'status: NOERROR,77\tIN\tMX\t5 mail.test.,status: NXDOMAIN',
  );
});

test('Redis is, with its databases', async () => {
  const port = await freePort();
  await daemon(
    'redis-server',
    ['--port', `${port}`, '--bind', '127.0.0.1', '--save', '', '--requirepass', 'hunter22'],
    () => dial(port).catch(() => false),
  );
  const input = 'INCR n\nINCR n\nSELECT 1\nGET n\nSET b "\\xff\\x00"\nGET b\nEVAL "return {1,\'a\'}" 0\nLPUSH b x\n';
  const session = (at) => output('redis-cli', ['-p', at, '--no-raw'], { input });
  expect(
    await throughProxy('redis', { upstream: `127.0.0.1:${port}`, startup_params: { password: 'hunter22' } }, session),
  ).toMatch(
    /^\(integer\) 1\n\(integer\) 2\nOK\n\(nil\)\nOK\n"\\xff\\x00"\n1\) \(integer\) 1\n2\) "a"\n\(error\) WRONGTYPE/,
  );
});

const SQL_SESSION = `
q = c.cursor()
q.execute('create table t (n int primary key, d decimal(5,2), s varchar(9))'); c.commit()
q.execute('insert into t values (%s, 1.5, %s)', [1, "it's"]); c.commit()
q.execute('insert into t values (%s, 2, null)', [2]); c.rollback()
try: q.execute('insert into t (n) values (1)')
except Exception as error: print(type(error).__name__); c.rollback()
for _ in range(2):
    q.execute('select * from t'); print(list(q.fetchall()), len(q.description))
    q.execute('delete from t'); print(q.rowcount)`;
const SQL_PRINTS = `\n[(1, Decimal('1.50'), "it's")] 3\n1\n[] 3\n0\n`;

test('MySQL is, with its transactions, from MariaDB', async () => {
  const port = await startMariadb();
  await output('mariadb', [
    '--no-defaults',
    '-h127.0.0.1',
    `-P${port}`,
    '-uroot',
    '-e',
    "create database d; grant all on d.* to ada@localhost identified by 'hunter22'",
  ]);
  const session = (at) =>
    python(`import pymysql\nc = pymysql.connect(host='127.0.0.1', port=${at}, user='ada', database='d')${SQL_SESSION}`);
  expect(
    await throughProxy('mysql', { upstream: `127.0.0.1:${port}`, startup_params: { password: 'hunter22' } }, session),
  ).toBe(`IntegrityError${SQL_PRINTS}`);
});

test('PostgreSQL is, with its transactions', async () => {
  const { port, login } = await startPostgres();
  const session = (at) =>
    python(
      `import psycopg\nc = psycopg.connect(host='127.0.0.1', port=${at}, user='u', dbname='postgres')${SQL_SESSION}`,
    );
  expect(await throughProxy('postgresql', { upstream: `127.0.0.1:${port}`, startup_params: login }, session)).toBe(
    `UniqueViolation${SQL_PRINTS}`,
  );
});

test('an upstream that is down is a refusal, and a protocol with no proxy is an error', async () => {
  const rig = testEngine();
  const event_handlers = [{ event_pattern: '*', handler: { type: 'proxy', upstream: '127.0.0.1:2' } }];
  expect((await fetch((await rig.serve({ protocol: 'http', event_handlers })).url)).status).toBe(503);
  expect(rig.journal[0]).toMatchObject({
    answered_by: 'proxy',
    error: expect.stringContaining('upstream 127.0.0.1:2'),
  });
  await expect(rig.serve({ protocol: 'tcp', event_handlers })).rejects.toThrow('tcp has no proxy');
});

const DISSECTORS = {
  http: 'http',
  http2: 'http2',
  grpc: 'http2',
  etcd: 'http2',
  sse: 'http',
  websocket: 'http',
  proxy: 'http',
  socks5: 'socks',
  wireguard: 'wg',
  openvpn: 'openvpn',
  dns: 'dns',
  telnet: 'telnet',
  mysql: 'mysql',
  postgresql: 'pgsql',
  redis: 'resp',
  memcached: 'memcache',
  mqtt: 'mqtt',
  kafka: 'kafka',
  ftp: 'ftp',
  tftp: 'tftp',
  webdav: 'http',
  s3: 'http',
  jsonrpc: 'http',
  xmlrpc: 'http',
  mcp: 'http',
  openapi: 'http',
  kubernetes: 'http',
  nfs: 'rpc',
  smb: 'nbss',
  ssh: 'ssh',
  smtp: 'smtp',
  imap: 'imap',
  pop3: 'pop',
  ldap: 'ldap',
  oauth2: 'http',
  openid: 'http',
  saml_idp: 'http',
  saml_sp: 'http',
  bgp: 'bgp',
  rip: 'rip',
  dhcp: 'dhcp',
  ntp: 'ntp',
  snmp: 'snmp',
  syslog: 'syslog',
  mdns: 'mdns',
  echo: 'echo',
  daytime: 'daytime',
  time: 'time',
  finger: 'finger',
  gopher: 'gopher',
  whois: 'whois',
  dot: 'tls',
  doh: 'http',
  usb: 'usbip',
};

test.for([
  // QUIC's socket is a library's own, and is not captured.
  ...PAIRS.filter(({ name, local, client }) => client && !local && name !== 'http3').map(({ name }) => [
    name,
    '127.0.0.1',
  ]),
  ['http', '::1'],
  ['dns', '::1'],
])('tshark reads the captures of %s on %s cleanly', async ([name, host]) => {
  const capture = scratch();
  const rig = testEngine({ capture });
  const { examples, neverReplies, oneRequest } = (await PROTOCOLS.find((entry) => entry.name === name).about()).default;
  const [example] = examples;
  const { port, server } = await rig.serve({ ...exampleActions(name, example, 0)[0], host });
  await rig.connect({
    ...exampleActions(name, example, port)[1],
    remote_addr: host === '::1' ? `[::1]:${port}` : `${host}:${port}`,
  });
  // tshark reads such a message only once its sender has hung up.
  if (oneRequest) await until(() => server.peers.size === 0);
  if (neverReplies) await until(() => rig.journal.some(({ role }) => role === 'server'));
  await rig.engine.close();
  expect(readdirSync(capture).map((file) => file.replace(/-\d+/, ''))).toEqual([
    `client-${example.client.protocol ?? name}.pcap`,
    `server-${name}.pcap`,
  ]);
  const transport = server.definition.listeners[0].isDatagram ? 'udp' : 'tcp';
  const dissector = DISSECTORS[example.client.protocol === 'usb' ? 'usb' : name] ?? 'data';
  const checks = ['ip', 'tcp', 'udp'].flatMap((layer) => ['-o', `${layer}.check_checksum:TRUE`]);
  for (const file of readdirSync(capture)) {
    const fields = [
      'frame.protocols',
      `${transport}.srcport`,
      '_ws.expert.severity',
      '_ws.expert.message',
      'ssh.message_code',
    ].flatMap((field) => ['-e', field]);
    const args = [
      '-n',
      '-r',
      join(capture, file),
      ...checks,
      '-d',
      `${transport}.port==${port},${dissector}`,
      '-T',
      'fields',
      ...fields,
    ];
    const all = (await output('tshark', args))
      .trimEnd()
      .split('\n')
      .map((line) => line.split('\t'));
    // With no keys, tshark reads SSH's AES-GCM ciphertext as messages. So SSH counts up to NEWKEYS.
    const newKeys = all.findIndex(([, , , , codes = '']) => codes.split(',').includes('21'));
    const frames = newKeys < 0 ? all : all.slice(0, newKeys);
    const WARNING = 0x600000;
    expect(
      frames.filter(
        ([layers, , severities = '']) =>
          layers.includes('malformed') || severities.split(',').some((one) => Number(one) >= WARNING),
      ),
    ).toEqual([]);
    // A TFTP server replies from a port of the transfer's own, and the client speaks first.
    const isFromServer = (source) => (name === 'tftp' ? source !== frames[0][1] : source === String(port));
    expect(
      new Set(frames.filter(([layers]) => layers.includes(`:${dissector}`)).map(([, source]) => isFromServer(source)))
        .size,
    ).toBe(neverReplies ? 1 : 2);
  }
});

test('the pytest example passes', async () => {
  const command = `${PYTHON} -B -m pytest -q -p no:cacheprovider`;
  expect(
    await output(process.execPath, [NETGET, '--no-model', '--load', 'bank.yaml', '--exec', command], {
      cwd: join(EXAMPLES, 'pytest'),
    }),
  ).toContain('1 passed');
});

test("the stack example serves each service's own client", async () => {
  const command = [
    'mariadb --no-defaults -h$NETGET_MYSQL_HOST -P$NETGET_MYSQL_PORT shop -Ne "select * from products"',
    'redis-cli -u $NETGET_REDIS_URL get feature:checkout',
    'dig +short @$NETGET_DNS_HOST -p $NETGET_DNS_PORT payments.test',
    `curl -sS --noproxy '*' -d '{"amount":3}' $NETGET_HTTP_URL/charges`,
  ].join(' && ');
  expect(
    await output(process.execPath, [NETGET, '--no-model', '--load', 'stack.yaml', '--exec', command], {
      cwd: EXAMPLES,
    }),
  ).toBe('1\tTea\t2.50\non\n127.0.0.1\n{"paid":3}');
});
