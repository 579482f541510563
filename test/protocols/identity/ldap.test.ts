import { describe, expect, test } from 'vitest';
import { isPasswordOf } from '../../../src/base/stored-password.ts';
import { formatFilter, parseFilter } from '../../../src/protocols/identity/ldap/filter-codec.ts';
import { readMessage, readResult, writeMessage, writeSearch } from '../../../src/protocols/identity/ldap/messages.ts';
import { dnKey, dnText, parseDn } from '../../../src/stores/directory/names.ts';
import { BerReader, element, integer, octets } from '../../../src/wire/ber.ts';
import { StreamReader } from '../../../src/wire/stream-reader.ts';
import { serve, testEngine } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';
import { scratch } from '../../support/scratch.ts';
import { dial } from '../../support/sockets.ts';

const TOP = 'dn: dc=x\ndc: x\n\n';

async function talk(rig, ...steps) {
  const before = rig.printed().length;
  const { failure } = await rig.connect({ protocol: 'ldap', remote_addr: `127.0.0.1:${rig.port}`, steps });
  return failure?.message ?? rig.printed().slice(before);
}
const search = (base_dn, filter, ...attributes) => ({ type: 'search', base_dn, filter, attributes });

/** The result code of each reply to these bytes. */
async function codesFor({ port }, ...requests) {
  const peer = await dial(port);
  peer.socket.end(Buffer.concat(requests));
  await peer.ended();
  const chunks = [peer.bytes()];
  const reader = new StreamReader(async () => chunks.pop());
  const codes = [];
  for (let message = await readMessage(reader, 1e6); message; message = await readMessage(reader, 1e6))
    if (message.tag !== 0x64) codes.push(readResult(message.body).code);
  return codes;
}
const searchFor = (filter, page) =>
  writeMessage(
    1,
    writeSearch({ base: '', scope: 'sub', sizeLimit: 0, timeLimitSecs: 0, typesOnly: false, filter, attributes: [] }),
    page,
  );
const PRESENT = { kind: 'present', name: 'dc' };
const bind = (name, password, version = 3, tag = 0x80) =>
  writeMessage(1, element(0x60, [integer(version), octets(name), element(tag, password)]));

test('BER integers take the fewest bytes, and lengths may be long', () => {
  const numbers = [0, 127, 128, -128, -129, 2 ** 31 - 1, 2 ** 32];
  expect(numbers.map((number) => integer(number).toString('hex', 2))).toEqual([
    '00',
    '7f',
    '0080',
    '80',
    'ff7f',
    '7fffffff',
    '0100000000',
  ]);
  expect(
    new BerReader(Buffer.concat(numbers.map((number) => integer(number)))).all((reader) => reader.integer()),
  ).toEqual(numbers);
  expect(octets('x'.repeat(70_000)).toString('hex', 0, 5)).toBe('0483011170');
  expect(new BerReader(Buffer.from('04840000000161', 'hex')).text()).toBe('a');
  for (const hex of ['0480', '040261', '0284ffffffff', '04'])
    expect(() => new BerReader(Buffer.from(hex, 'hex')).text()).toThrow(/BER|ends in the middle/);
});

test('spellings of one DN have one key, and different DNs do not', () => {
  const key = (text) => dnKey(parseDn(text));
  expect(
    new Set(['cn=É\\, b+sn=c,dc=x', ' SN = C + commonName=\\c3\\a9\\2C  B ; DC=X ', 'cn="é, b"+sn=c,dc=x'].map(key))
      .size,
  ).toBe(1);
  expect(new Set(['cn=a,dc=x', 'cn=a\\,dc=x', 'cn=a+dc=x', 'cn=a\\"\\,dc=\\"x'].map(key)).size).toBe(4);
  expect(dnText(parseDn('cn=a\\  , dc=x'))).toBe('cn=a\\ ,dc=x');
  for (const text of ['a', 'cn=', 'cn=a,', 'cn=a\\', `${'cn=a,'.repeat(70)}o=x`, `cn=${'a'.repeat(5000)}`])
    expect(() => parseDn(text)).toThrow('is not a DN');
});

test("a filter's text keeps a peer's value a value", () => {
  const filter = { kind: '=', name: 'uid', value: '*)(uid=\\\n' };
  expect(formatFilter(filter)).toBe('(uid=\\2a\\29\\28uid=\\5c\\0a)');
  expect(parseFilter(formatFilter(filter))).toEqual(filter);
  for (const text of ['', '(a=b', '(a=b))', '(=b)', '(!(a=b)(c=d))', '(a>=b*)', '(a=\\x)', '(&(a=b)'])
    expect(() => parseFilter(text)).toThrow('is not a filter');
});

test('a hash checks its password, and is none itself', () => {
  const hashes = [
    '{SHA}qUqP5cyxm6YcTAhz05Hph5gvu9M=',
    '{md5}CY9rzUYh03PK3k6DJie09g==',
    '{SHA256}n4bQgYhMfWWaL+qgxVrQFaO/TxsrC4Is0V1sFbDwCgg=',
  ];
  for (const hash of hashes)
    expect([isPasswordOf(hash, 'test'), isPasswordOf(hash, 'Test'), isPasswordOf(hash, hash)]).toEqual([
      true,
      false,
      false,
    ]);
  for (const hash of ['{CRYPT}ab', '{SSHA}', '{SHA}'])
    expect([isPasswordOf(hash, hash), isPasswordOf(hash, '')]).toEqual([false, false]);
});

describe('LDIF', () => {
  const load = (text) => serve({ protocol: 'ldap', data: 'people.ldif' }, { root: scratch({ 'people.ldif': text }) });

  test.for([
    ['cn: a\n', '1: an entry starts with "dn:"'],
    [`${TOP}dn: cn=a,dc=x\ncn a\n`, '5: this is not "name: value"'],
    [`${TOP}dn: nonsense\ncn: a\n`, '4: "nonsense" is not a DN'],
    [`${TOP}dn: cn=a,dc=x\ncn:: !!!!\n`, '5: the value of cn is not base64'],
    [`${TOP}dn: cn=a,dc=x\njpegPhoto:< file:///a.jpg\n`, '5: jpegPhoto names a file or a URL'],
    ['dn: dc=x\ndc: x\ndn: cn=a,dc=x\ncn: a\n', '3: an empty line is missing'],
    [`${TOP}dn: DC=X\ndc: x\n`, '4: DC=X is on line 1 already'],
    [`${TOP}dn: cn=a,ou=typo,dc=x\ncn: a\n`, '4: there is no entry ou=typo,dc=x'],
    [`${TOP} cn: a\n`, '4: a line that starts with a space'],
    [`${TOP}dn: dc=x\nchangetype: modify\nadd: o\nou: a\n`, '7: a value of o is due'],
    [`${TOP}dn: dc=x\nchangetype: modify\ndelete: o\n`, '4: the entry has no o'],
    [`${TOP}dn: dc=x\nchangetype: move\n`, '5: "move" is not add'],
    ['version: 2\n', '1: only version 1'],
    ['# nothing\n', '1: there is no entry'],
  ])('is refused with its file and line: %j', ([text, message]) =>
    expect(load(text)).rejects.toThrow(`people.ldif:${message}`),
  );

  test('may be as an editor or ldapsearch leaves it, in any order and without its top', async () => {
    const lines = [
      '\ufeff# a comment',
      ' that is folded',
      'dn:: Y249w6ksb3U9cCxkYz14LGRjPXk=',
      'sn: two ',
      ' words  ',
      '  ',
      'dn: ou=p,dc=x,dc=y',
      'l: here',
      '',
      'search: 2',
      'result: 0 Success',
    ];
    const rig = await load(lines.join('\r\n'));
    expect(await talk(rig, search('dc=x,dc=y'))).toBe(
      'dn: dc=x,dc=y\nobjectClass: top\nobjectClass: domain\ndc: x\n\ndn: ou=p,dc=x,dc=y\nl: here\nou: p\n\ndn: cn=é,ou=p,dc=x,dc=y\nsn: two words\ncn: é\n\n',
    );
    expect(rig.lines.join()).toContain('made the parents that the data lacks: dc=x,dc=y');
  });

  test('that fails in an update changes nothing', async () => {
    const rig = await serve({ protocol: 'ldap', data: [{ dn: 'dc=x', o: 'old' }] });
    const data = { ldif: 'dn: dc=x\no: new\n\ndn: cn=a,ou=none,dc=x\ncn: a\n' };
    await expect(rig.apply({ type: 'update_server', server_id: rig.id, data })).rejects.toThrow('data:4:');
    expect(await talk(rig, search('dc=x', undefined, 'o'))).toBe('dn: dc=x\no: old\n\n');
  });
});

test('a filter that is too deep or too wide costs its search, and a large message its connection', async () => {
  const rig = await serve({ protocol: 'ldap', startup_params: { max_message_bytes: 20_000 } });
  const nested = (depth) => (depth === 1 ? PRESENT : { kind: 'not', parts: [nested(depth - 1)] });
  const wide = { kind: 'or', parts: Array(2048).fill(PRESENT) };
  expect(await codesFor(rig, ...[nested(64), nested(65), wide, PRESENT].map((filter) => searchFor(filter)))).toEqual([
    0, 11, 11, 0,
  ]);
  expect(await codesFor(rig, Buffer.from('30847fffffff', 'hex'), searchFor(PRESENT))).toEqual([2]);
  expect(rig.journal.at(-1).decision).toBe('over_limit');
  expect(await codesFor(rig, searchFor(PRESENT, { size: 1, cookie: Buffer.from('made up') }))).toEqual([53]);
});

test('the work of a filter on one entry is capped, and a large group is within it', async () => {
  const member = Array.from({ length: 3000 }, (_, at) => `uid=u${at},dc=x`);
  const rig = await serve({ protocol: 'ldap', data: { dn: 'dc=x', member, description: 'x'.repeat(100_000) } });
  const many = (part) => searchFor({ kind: 'or', parts: Array(1000).fill(parseFilter(part)) });
  expect(await codesFor(rig, many('description=*y*'), many('member=uid=none,dc=x'))).toEqual([11, 0]);
  expect(await talk(rig, search('dc=x', '(member=UID=u2999, dc=x)', '1.1'))).toBe('dn: dc=x\n\n');
});

test('a failed bind drops the login before it, and only simple binds of version 3 are taken', async () => {
  const rig = await serve({
    protocol: 'ldap',
    startup_params: { users: { 'CN=Admin, dc=x': 'right', 'ada@x.test': 'engine' } },
  });
  const look = searchFor(PRESENT);
  expect(await codesFor(rig, bind('cn=admin,dc=x', 'right'), look, bind('cn=admin,dc=y', 'right'), look)).toEqual([
    0, 0, 49, 50,
  ]);
  expect(await codesFor(rig, bind('ada@x.test', 'engine'), bind('', ''), look, bind('', 'engine'))).toEqual([
    0, 0, 50, 49,
  ]);
  expect(await codesFor(rig, bind('cn=admin,dc=x', 'right', 2), bind('cn=admin,dc=x', 'right', 3, 0xa3), look)).toEqual(
    [2, 7, 50],
  );
});

test("the data's passwords stay out of the journal, and deleting the last one opens nothing", async () => {
  const rig = await serve({ protocol: 'ldap', data: { dn: 'cn=a', userPassword: 'engine' } });
  const logIn = (password) => ({ type: 'bind', dn: 'cn=a', password });
  expect(await talk(rig, logIn('engine'), { type: 'delete', dn: 'cn=a' })).toContain('success');
  expect(JSON.stringify(rig.journal.filter(({ role }) => role === 'server'))).not.toContain('engine');
  expect(await talk(rig, logIn('other'))).toContain('invalidCredentials');
});

test('a full store refuses a write, and takes one again after a deletion', async () => {
  const rig = await serve({ protocol: 'ldap', startup_params: { max_store_mb: 0.015 } });
  const add = (dn) => ({ type: 'add', dn, attributes: { description: 'x'.repeat(10_000) } });
  expect(
    (await talk(rig, add('o=a'), add('o=b'), { type: 'delete', dn: 'o=a' }, add('o=b'))).match(/\(\d+\)/g).join(''),
  ).toBe('(0)(11)(0)(0)');
});

test('with on_miss the model invents an entry once, with no password, and never a deleted one', async () => {
  const attributes = ['sn', 'userPassword'].map((name) => ({ name, value: ['Weasley'] }));
  const ollama = await fakeOllama([{ entries: [{ dn: 'uid=ron,ou=p,dc=x', attributes }] }]);
  const rig = await serve({ protocol: 'ldap', on_miss: 'model' }, { ollama });
  const find = search('dc=x', '(uid=ron)');
  expect(await talk(rig, find, find)).toBe('dn: uid=ron,ou=p,dc=x\nsn: Weasley\nuid: ron\n\n'.repeat(2));
  expect(ollama.requests).toHaveLength(1);
  expect(await talk(rig, { type: 'delete', dn: 'uid=ron,ou=p,dc=x' }, find)).toContain('# no entries');
});

test('a bad DN or filter in a step or a rule is found at load', async () => {
  const rig = testEngine();
  await expect(
    rig.connect({ protocol: 'ldap', remote_addr: '127.0.0.1:2', steps: [search('dc=x', '(a')] }),
  ).rejects.toThrow('steps[0].filter: is not a filter');
  const handler = { type: 'static', actions: [{ type: 'send_ldap_entries', entries: [{ dn: 'ada' }] }] };
  await expect(
    rig.serve({ protocol: 'ldap', event_handlers: [{ event_pattern: 'ldap_search', handler }] }),
  ).rejects.toThrow('entries[0]: "ada" is not a DN');
});
