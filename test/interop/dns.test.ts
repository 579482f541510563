import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { rule, serve, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { daemon, eventsOf, output, UNBOUND_ALONE } from './peers.ts';

/** A name, a type, our spelling of the value, and a zone file's. */
const RECORDS = [
  ['a.zone.test', 'A', '192.0.2.1', '192.0.2.1'],
  ['six.zone.test', 'AAAA', '2001:db8::1', '2001:db8::1'],
  ['alias.zone.test', 'CNAME', 'a.zone.test', 'a.zone.test.'],
  ['mail.zone.test', 'MX', '10 a.zone.test', '10 a.zone.test.'],
  ['text.zone.test', 'TXT', 'two words', '"two words"'],
  ['zone.test', 'NS', 'a.zone.test', 'a.zone.test.'],
  ['zone.test', 'SOA', 'a.zone.test me.zone.test 4000000000 2 3 4 5', 'a.zone.test. me.zone.test. 4000000000 2 3 4 5'],
  ['_sip._tcp.zone.test', 'SRV', '1 2 5060 a.zone.test', '1 2 5060 a.zone.test.'],
  ['1.2.0.192.in-addr.arpa', 'PTR', 'a.zone.test', 'a.zone.test.'],
];
const texts = (count) => Array.from({ length: count }, (_, index) => `${index}`.padEnd(200, 'x'));
const SIZED = { 'medium.zone.test': texts(4), 'big.zone.test': texts(10) };

function zone(fields) {
  const event_handlers = [
    ...RECORDS.map(([domain, type, value]) =>
      rule('dns_query', type === 'CNAME' ? { domain } : { domain, query_type: type }, {
        type: 'send_dns_records',
        records: [{ type, value }],
      }),
    ),
    ...Object.entries(SIZED).map(([domain, values]) =>
      rule(
        'dns_query',
        { domain },
        { type: 'send_dns_records', records: values.map((value) => ({ type: 'TXT', value })) },
      ),
    ),
  ];
  return serve({ protocol: 'dns', event_handlers, ...fields });
}

function asker(command, port, host = '127.0.0.1') {
  return async (...args) => {
    const text = await output(command, [`@${host}`, '-p', `${port}`, '+timeout=20', ...args]);
    expect(text).not.toMatch(/malformed|mismatch|bad packet/i);
    return text;
  };
}

/** Everything outside `config` is refused, and queries leave from loopback, so nothing else can be reached. */
async function unbound(config) {
  const port = await freePort();
  const folder = scratch({
    'unbound.conf': `server:
      interface: 127.0.0.1
      interface: ::1
      port: ${port}
      outgoing-interface: 127.0.0.1
      outgoing-interface: ::1
      do-not-query-localhost: no
      ${UNBOUND_ALONE}
      ${config}\n`,
  });
  await daemon('unbound', ['-d', '-c', join(folder, 'unbound.conf')], 'start of service');
  return port;
}

async function expectZone(ask, ...options) {
  const short = await ask('+short', ...options, ...RECORDS.flatMap((record) => record.slice(0, 2)));
  expect(short.split('\n').filter(Boolean)).toEqual(RECORDS.map((record) => record[3]));
}

async function expectNegatives(ask) {
  expect(await ask('a.zone.test', 'AAAA')).toMatch(/status: NOERROR.*ANSWER: 0[,;] AUTHORITY: 1.*\sSOA\s/s);
  expect(await ask('missing.zone.test', 'A')).toMatch(/status: NXDOMAIN.*ANSWER: 0[,;] AUTHORITY: 1/s);
}

describe.for(['dig', 'kdig'])('the server, to %s', (command) => {
  test.for([
    ['127.0.0.1', '+notcp'],
    ['127.0.0.1', '+tcp'],
    ['::1', '+notcp'],
    ['::1', '+tcp'],
  ])('gives all nine record types on %s with %s', async ([host, transport]) => {
    await expectZone(asker(command, (await zone({ host })).port, host), transport, '+keepopen');
  });

  test('tells an empty answer from a missing name', async () => {
    await expectNegatives(asker(command, (await zone()).port));
  });

  test('follows an alias', async () => {
    expect(await asker(command, (await zone()).port)('+short', 'alias.zone.test', 'A')).toBe(
      'a.zone.test.\n192.0.2.1\n',
    );
  });

  test('uses EDNS only when asked, whatever its options', async () => {
    const ask = asker(command, (await zone()).port);
    expect(await ask('+noedns', 'a.zone.test')).toContain('ADDITIONAL: 0');
    for (const option of ['+subnet=192.0.2.0/24', '+subnet=::/0', '+nsid', '+padding=64', '+cookie'])
      expect(await ask('+dnssec', option, 'a.zone.test')).toMatch(/flags: do;.* 1232.*192\.0\.2\.1/s);
  });

  test.for([
    ['+noedns', 'medium.zone.test', ['udp', 'tcp']],
    ['+bufsize=1232', 'medium.zone.test', ['udp']],
    ['+bufsize=4096', 'big.zone.test', ['udp', 'tcp']],
  ])('with %s gives all of %s over %j', async ([option, name, transports]) => {
    const rig = await zone();
    const text = await asker(command, rig.port)(option, name, 'TXT');
    expect(text.match(/\dx+/g)).toEqual(SIZED[name]);
    expect(eventsOf(rig, 'dns_query').map(({ transport }) => transport)).toEqual(transports);
  });

  test('truncates between records', async () => {
    const text = await asker(command, (await zone()).port)('+noedns', '+ignore', 'big.zone.test', 'TXT');
    expect(text).toMatch(/flags: qr aa tc/i);
    expect(text.match(/\dx+/g)).toEqual(texts(2));
  });
});

test.for([
  [['+edns=1', '+noednsnegotiation', 'a.zone.test'], 'BADVERS'],
  [['+opcode=status', 'a.zone.test'], 'NOTIMP'],
  [['version.bind', 'TXT', 'CH'], 'REFUSED'],
  [['-c', 'CLASS77', '-q', 'a.zone.test'], 'REFUSED'],
  [['a.zone.test', 'TYPE65'], 'NOERROR'],
  [['.', 'NS'], 'NXDOMAIN'],
])('the server answers dig %j with %s', async ([args, status]) => {
  expect(await asker('dig', (await zone()).port)(...args)).toContain(`status: ${status}`);
});

test('host parses a truncated reply, and asks again over TCP', async () => {
  const { port } = await zone();
  const text = await output('host', ['-W', '20', '-p', `${port}`, '-t', 'TXT', 'big.zone.test.', '127.0.0.1']);
  expect(text.match(/\dx+/g)).toEqual(texts(10));
});

test.for(['forward', 'stub'])('unbound resolves through a %s zone, varying the case of names', async (kind) => {
  const { port } = await zone();
  const names = ['zone.test', '2.0.192.in-addr.arpa'];
  const config = [
    'use-caps-for-id: yes',
    ...names.map((name) => `local-zone: "${name}" transparent`),
    ...names.map((name) => `${kind}-zone:\nname: "${name}"\n${kind}-addr: 127.0.0.1@${port}`),
    `forward-zone:\nname: "."\nforward-addr: 127.0.0.1@${port}`,
  ];
  const ask = asker('dig', await unbound(config.join('\n')));
  await expectNegatives(ask);
  await expectZone(ask);
  expect((await ask('big.zone.test', 'TXT')).match(/\dx+/g).sort()).toEqual(texts(10));
});

describe('the client, to unbound', () => {
  async function lookUp(questions, { host = '127.0.0.1', transport = 'udp' } = {}) {
    const data = [
      ...RECORDS.map(([name, type, , value]) => `${name}. 60 ${type} ${value}`),
      ...texts(10).map((text) => `big.zone.test. TXT "${text}"`),
    ];
    const port = await unbound(
      ['local-zone: "zone.test" static', ...data.map((line) => `local-data: '${line}'`)].join('\n'),
    );
    const rig = testEngine();
    const steps = questions.map(([domain, query_type]) => ({ type: 'send_dns_query', domain, query_type }));
    await rig.connect({ protocol: 'dns', remote_addr: `${host}:${port}`, steps, startup_params: { transport } });
    return { printed: rig.printed(), responses: eventsOf(rig, 'dns_response_received') };
  }

  test.for([{ transport: 'udp' }, { transport: 'tcp' }, { host: '[::1]' }])(
    'reads all nine record types with %j',
    async (options) => {
      const { printed } = await lookUp(RECORDS, options);
      expect(printed).toBe(RECORDS.map(([name, type, value]) => `${name}\t60\t${type}\t${value}\n`).join(''));
    },
  );

  test('asks again over TCP after a truncated reply', async () => {
    const { responses } = await lookUp([['big.zone.test', 'TXT']]);
    expect(responses[0].answers.map(({ value }) => value).sort()).toEqual(texts(10));
  });

  test('tells an empty answer, a missing name and a refusal apart, and reverses an address', async () => {
    const { printed } = await lookUp([
      ['a.zone.test', 'MX'],
      ['missing.zone.test', 'A'],
      ['other.example', 'A'],
      ['192.0.2.1', 'PTR'],
    ]);
    expect(printed.split('\n')).toEqual([
      'a.zone.test MX: no records',
      'missing.zone.test A: NXDOMAIN',
      'other.example A: REFUSED',
      '1.2.0.192.in-addr.arpa\t60\tPTR\ta.zone.test',
      '',
    ]);
  });
});

test('a file that is named for a network is its reverse zone', async () => {
  const root = scratch({ 'db.192.0.2': '$TTL 60\n@ SOA ns.test. me.test. 1 2 3 4 5\n7 PTR seven.test.\n' });
  const { port } = await serve({ protocol: 'dns', data: 'db.192.0.2' }, { root });
  expect(await output('dig', ['+short', '@127.0.0.1', '-p', String(port), '-x', '192.0.2.7'])).toBe('seven.test.\n');
});
