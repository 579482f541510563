import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { caPath } from '../../src/transport/ca-files.ts';
import { rule, script, serve, testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { run } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { daemon, eventsOf, output, python, selfSigned } from './peers.ts';

const DATA = fileURLToPath(new URL('directory.ldif', import.meta.url));
const BASE = 'dc=example,dc=test';
const [PEOPLE, ADMIN] = [`ou=people,${BASE}`, `cn=admin,${BASE}`];
const [ADA, BOB] = [`uid=ada,${PEOPLE}`, `uid=bob,${PEOPLE}`];
const AS_ADMIN = ['-D', ADMIN, '-w', 'top-secret'];

const directory = (fields, options) => serve({ protocol: 'ldap', data: DATA, ...fields }, options);

function tool(name, { port, scheme = 'ldap' }, args, input = '') {
  const env = { ...process.env, LDAPTLS_CACERT: caPath() };
  return run(`ldap${name}`, ['-x', '-H', `${scheme}://127.0.0.1:${port}`, ...args], { input, env });
}

/** The exit status, and the entries in an order of their own. */
async function search(server, ...args) {
  const { status, stdout } = await tool('search', server, ['-LLL', '-o', 'ldif-wrap=no', ...args]);
  const entries = stdout
    .replaceAll('\\2C', '\\,')
    .replace(/^#.*\n/gm, '')
    .split(/\n\n+/)
    .filter(Boolean);
  return [status, entries.map((entry) => entry.split('\n').sort().join('\n')).sort()];
}

async function slapd() {
  const [port, securePort, { cert, key, pem }] = [await freePort(), await freePort(), await selfSigned()];
  const folder = scratch();
  const config = join(
    scratch({
      'slapd.conf': [
        ...['core', 'cosine', 'inetorgperson', 'nis'].map((name) => `include /etc/ldap/schema/${name}.schema`),
        ...[
          'modulepath /usr/lib/ldap',
          'moduleload back_mdb',
          `TLSCertificateFile ${cert}`,
          `TLSCertificateKeyFile ${key}`,
        ],
        ...[
          'database mdb',
          `suffix "${BASE}"`,
          `rootdn "${ADMIN}"`,
          'rootpw top-secret',
          `directory ${folder}`,
          'dbnosync',
        ],
        'access to * by users write by * read\n',
      ].join('\n'),
    }),
    'slapd.conf',
  );
  const urls = `ldap://127.0.0.1:${port} ldaps://127.0.0.1:${securePort}`;
  await daemon(
    'slapd',
    ['-d', 'none', '-f', config, '-h', urls],
    async () => (await tool('whoami', { port }, [])).status === 0,
  );
  await output('ldapadd', ['-x', '-H', `ldap://127.0.0.1:${port}`, ...AS_ADMIN, '-f', DATA]);
  return { port, securePort, pem };
}

const FILTERS = String.raw`
  (uid=ADA)
  (cn=  ada   lovelace )
  (cn=BÖB*)
  (cn=adèle)
  (cn;lang-fr=*)
  (commonName=*o*e*ace)
  (sn=love*velace)
  (mail=*@example.test)
  (description=*\281843\29)
  (objectClass=person)
  (&(objectClass=posixAccount)(!(uid=ada)))
  (|(uid=bob)(sn=smith)(uid=nobody))
  (!(mail=*))
  (uidNumber>=1000)
  (uidNumber<=999)
  (telephoneNumber=+442079460000)
  (homeDirectory=/HOME/ada)
  (member=UID=Ada, ou=People, dc=example, dc=test)
  (uid:caseExactMatch:=Ada)
  (uid:caseExactMatch:=ada)
  (ou:dn:=people)
  (!(uid:noSuchRule:=ada))
  (uidNumber:1.2.840.113556.1.4.803:=8)
  (&)
  (|)`
  .trim()
  .split(/\n\s*/);

const CHANGES = [
  `dn: uid=cy,${PEOPLE}\nchangetype: add\nobjectClass: inetOrgPerson\ncn: Cy\nsn: Young`,
  `dn: UID=CY,${PEOPLE}\nchangetype: add\nobjectClass: inetOrgPerson\ncn: Cy\nsn: Young`,
  `dn: uid=di,ou=none,${BASE}\nchangetype: add\nobjectClass: inetOrgPerson\ncn: Di\nsn: Old`,
  `dn: ${ADA}\nchangetype: modify\nadd: mail\nmail: new@example.test\n-\ndelete: mail\nmail: ADA@example.test\n-\nreplace: sn\nsn: King\n-\ndelete: description`,
  `dn: ${ADA}\nchangetype: modify\nreplace: sn\nsn: Lost\n-\nadd: mail\nmail: NEW@example.test`,
  `dn: ${ADA}\nchangetype: modify\ndelete: title`,
  `dn: ${ADA}\nchangetype: modify\ndelete: uid`.replace(ADA, `uid=cy,${PEOPLE}`),
  `dn: ${BOB}\nchangetype: modify\nincrement: uidNumber\nuidNumber: 5`,
  `dn: ${PEOPLE}\nchangetype: delete`,
  `dn: uid=nobody,${PEOPLE}\nchangetype: delete`,
  `dn: cn=admins,${BASE}\nchangetype: delete`,
  `dn: ${BOB}\nchangetype: modrdn\nnewrdn: uid=ada\ndeleteoldrdn: 1`,
  `dn: ${BOB}\nchangetype: modrdn\nnewrdn: uid=rob\ndeleteoldrdn: 1\nnewsuperior: ${BASE}`,
  `dn: ${PEOPLE}\nchangetype: modrdn\nnewrdn: ou=staff\ndeleteoldrdn: 0`,
];

test('ldap-utils get from the store what they get from slapd', async () => {
  const servers = [await directory({ startup_params: { users: { [ADMIN]: 'top-secret' } } }), await slapd()];
  const same = async (label, work) => {
    const [ours, theirs] = await Promise.all(servers.map(work));
    expect(ours, label).toEqual(theirs);
    return ours;
  };
  const searched = (...args) => same(args.join(' '), (server) => search(server, ...AS_ADMIN, ...args));
  const counts = [];
  for (const filter of FILTERS) counts.push((await searched('-b', BASE, filter, 'dn'))[1].length);
  expect(counts.join(' ')).toBe('1 1 1 1 1 1 0 1 1 3 1 2 5 1 1 1 0 1 0 1 4 0 1 6 0');
  for (const scope of ['base', 'one', 'sub', 'children'])
    await searched('-b', 'OU=People, DC=example,dc=test', '-s', scope);
  await searched('-b', BOB, '-A', 'CN', 'jpegPhoto', 'entryDN', 'hasSubordinates');
  await searched('-b', ADA, 'cn', 'hasSubordinates');
  expect((await searched('-b', BASE, '-z', '2', '1.1'))[0]).toBe(4);
  expect((await searched('-b', `ou=none,${BASE}`))[0]).toBe(32);
  expect((await searched('-b', 'no dn'))[0]).toBe(34);
  const compared = (assertion) =>
    same(assertion, async (one) => (await tool('compare', one, [...AS_ADMIN, ADA, assertion])).status);
  expect([await compared('sn:LOVELACE'), await compared('sn:x'), await compared('title:x')]).toEqual([6, 5, 16]);
  const statuses = [];
  for (const change of CHANGES)
    statuses.push(await same(change, async (one) => (await tool('modify', one, AS_ADMIN, `${change}\n`)).status));
  expect(statuses).toEqual([0, 68, 32, 0, 20, 16, 64, 0, 66, 32, 0, 68, 0, 0]);
  expect((await searched('-b', BASE))[1]).toHaveLength(6);
});

test('the root entry is open to all, pages end with an empty cookie, and unknown critical controls get 12', async () => {
  const rig = await directory({ startup_params: { users: { admin: 'top-secret' } } });
  const [, [root]] = await search(rig, '-b', '', '-s', 'base', '+');
  for (const line of [
    `namingContexts: ${BASE}`,
    'supportedLDAPVersion: 3',
    'supportedControl: 1.2.840.113556.1.4.319',
    'subschemaSubentry: cn=Subschema',
  ])
    expect(root).toContain(line);
  expect(await search(rig, '-b', BASE)).toEqual([50, []]);
  const paged = await tool('search', rig, [...AS_ADMIN, '-b', BASE, '-E', '!pr=4/noprompt', 'dn']);
  expect([paged.status, paged.stdout.match(/^dn:/gm).length]).toEqual([0, 6]);
  expect(paged.stdout.match(/^pagedresults: cookie=.?/gm).map(({ length }) => length)).toEqual([22, 21]);
  expect(eventsOf(rig, 'ldap_search')).toHaveLength(1);
  expect(await search(rig, ...AS_ADMIN, '-b', BASE, '-E', '!sss=cn')).toEqual([12, []]);
  expect((await search(rig, ...AS_ADMIN, '-b', BASE, '-E', 'sss=cn'))[1]).toHaveLength(6);
});

test('binds are checked against userPassword, which only its owner reads and ldappasswd changes', async () => {
  const rig = await directory();
  const whoami = async (dn, password) => {
    const { status, stdout } = await tool('whoami', rig, ['-D', dn, '-w', password]);
    return status || stdout.trim();
  };
  expect([await whoami(ADA, 'engine'), await whoami(BOB, 'plain-pw')]).toEqual([`dn:${ADA}`, `dn:${BOB}`]);
  expect([
    await whoami(ADA, 'plain-pw'),
    await whoami(PEOPLE, 'x'),
    await whoami(ADMIN, 'x'),
    await whoami(ADA, ''),
  ]).toEqual([49, 49, 49, 53]);
  expect(await search(rig, '-b', BASE, '(userPassword=*)')).toEqual([0, []]);
  expect(
    (await search(rig, '-D', BOB, '-w', 'plain-pw', '-b', BASE, 'userPassword'))[1].join().match(/userPassword/g),
  ).toHaveLength(1);
  expect((await tool('compare', rig, [BOB, 'userPassword:plain-pw'])).status).toBe(16);
  expect((await tool('delete', rig, [BOB])).status).toBe(50);
  expect((await tool('passwd', rig, ['-D', BOB, '-w', 'plain-pw', '-a', 'wrong', '-s', 'next'])).status).not.toBe(0);
  expect((await tool('passwd', rig, ['-D', BOB, '-w', 'plain-pw', '-a', 'plain-pw', '-s', 'next'])).status).toBe(0);
  expect([await whoami(BOB, 'plain-pw'), await whoami(BOB, 'next')]).toEqual([49, `dn:${BOB}`]);
});

test('a bare server takes a whole file from ldapadd, over StartTLS and over ldaps', async () => {
  const rig = await serve({ protocol: 'ldap', startup_params: { tls_required: true } });
  expect((await tool('add', rig, ['-f', DATA])).status).toBe(13);
  expect((await tool('add', rig, ['-ZZ', '-f', DATA])).status).toBe(0);
  expect(await search(rig, '-ZZ', '-b', '', `(memberOf=cn=admins,${BASE})`, 'memberOf')).toEqual([
    0,
    [`dn: ${ADA}\nmemberOf: cn=admins,${BASE}`],
  ]);
  expect((await tool('whoami', rig, ['-ZZ', '-D', ADA, '-w', 'wrong'])).status).toBe(49);
  const secure = { ...(await rig.serve({ protocol: 'ldaps', data: DATA })), scheme: 'ldaps' };
  expect(await search(secure, '-b', BASE, '(uid=bob)', 'sn')).toEqual([0, [`dn: ${BOB}\nsn: Mueller`]]);
});

test('ldap3 reads the server, pages, and writes', async () => {
  const { port } = await directory();
  const code = `
import sys, ldap3
server = ldap3.Server('127.0.0.1', int(sys.argv[1]), get_info=ldap3.ALL)
link = ldap3.Connection(server, '${ADA}', 'engine', auto_bind=ldap3.AUTO_BIND_TLS_BEFORE_BIND)
print(server.info.naming_contexts, link.extend.standard.who_am_i())
print(link.add('uid=cy,${PEOPLE}', 'inetOrgPerson', {'sn': 'Young', 'shoeSize': 9, 'jpegPhoto': b'\\xff\\x00'}),
  link.modify('uid=cy,${PEOPLE}', {'sn': [(ldap3.MODIFY_REPLACE, ['Öld'])]}), link.modify_dn('uid=cy,${PEOPLE}', 'uid=di'),
  link.delete('${BOB}'), link.delete('${BOB}'), link.result['dn'])
print(len(link.extend.standard.paged_search('${BASE}', '(objectClass=*)', paged_size=2, generator=False)))
link.search('${BASE}', '(shoeSize>=8)', attributes=['sn', 'jpegPhoto'])
print(link.entries[0].entry_dn, link.entries[0].sn, link.response[0]['raw_attributes']['jpegPhoto'])`;
  expect((await python(code, port)).split('\n')).toEqual([
    `['${BASE}'] dn:${ADA}`,
    `True True True True False ${PEOPLE}`,
    '6',
    `uid=di,${PEOPLE} Öld [b'\\xff\\x00']`,
    '',
  ]);
});

test("the model's entries are filtered, and NetGet's handlers work as they are", async () => {
  const entries = ['harry', 'ron'].map((uid) => ({
    dn: `uid=${uid},${BASE}`,
    attributes: [{ name: 'sn', value: ['X'] }],
  }));
  const ollama = await fakeOllama([{ actions: [{ type: 'send_ldap_entries', entries }] }]);
  const rig = await serve({ protocol: 'ldap', instruction: 'Wizards' }, { ollama });
  expect(await search(rig, '-b', BASE, '(uid=ron)')).toEqual([0, [`dn: uid=ron,${BASE}\nsn: X\nuid: ron`]]);
  expect(ollama.requests[0].prompt).toContain('(uid=ron)');

  const message_id = '{{event.message_id}}';
  const old = await rig.serve({
    protocol: 'ldap',
    event_handlers: [
      rule(
        'ldap_bind',
        { dn: ADMIN, password: 'top-secret' },
        { type: 'ldap_bind_response', message_id, success: true },
      ),
      rule('ldap_bind', undefined, { type: 'ldap_bind_response', success: false, message: 'Go away' }),
      rule('ldap_search', undefined, {
        type: 'ldap_search_response',
        message_id,
        entries: [{ dn: 'cn=a,o=b', attributes: { sn: 'c' } }],
      }),
      rule('ldap_delete', undefined, { type: 'ldap_delete_response', message_id, success: false, result_code: 66 }),
    ],
  });
  expect(await search(old, ...AS_ADMIN, '-b', BASE, '(uid=x)', 'sn')).toEqual([0, ['dn: cn=a,o=b\nsn: c']]);
  expect(await tool('whoami', old, ['-D', ADMIN, '-w', 'x'])).toMatchObject({
    status: 49,
    stderr: expect.stringContaining('Go away'),
  });
  expect((await tool('delete', old, [...AS_ADMIN, ADA])).status).toBe(66);
});

test('a failing handler refuses the right password too, and every search', async () => {
  const failing = (event) => script(event, undefined, 'function handle() { throw new Error("private detail"); }');
  const rig = await directory({ event_handlers: [failing('ldap_bind'), failing('ldap_search')] });
  const results = [await tool('whoami', rig, ['-D', ADA, '-w', 'engine']), await tool('search', rig, ['-b', BASE])];
  expect(results.map(({ status }) => status)).toEqual([52, 52]);
  expect(JSON.stringify(results)).not.toContain('private detail');
});

test('the client works with slapd, in plain and over both kinds of TLS', async () => {
  const { port, securePort, pem } = await slapd();
  const rig = testEngine();
  const talk = async (remote_addr, startup_params, ...steps) =>
    (await rig.connect({ protocol: 'ldap', remote_addr, startup_params, steps })).failure?.message;
  const [bind, cy] = [{ type: 'bind', dn: ADMIN, password: 'top-secret' }, `uid=cy,${PEOPLE}`];
  const failure = await talk(
    `127.0.0.1:${port}`,
    { use_tls: true, custom_ca_cert_pem: pem },
    bind,
    { type: 'whoami' },
    { type: 'add', dn: cy, attributes: { objectClass: ['inetOrgPerson'], cn: 'Cy', sn: 'Young' } },
    { type: 'modify', dn: cy, operation: 'replace', attribute: 'sn', values: ['two\nlines'] },
    { type: 'modify_dn', dn: cy, new_rdn: 'uid=di', new_superior: BASE },
    { type: 'compare', dn: ADA, attribute: 'sn', value: 'lovelace' },
    { type: 'delete', dn: PEOPLE },
    { type: 'search', base_dn: BASE, filter: '(|(uid=di)(cn=b*ller))', attributes: ['sn', 'jpegPhoto'], page_size: 1 },
    ...FILTERS.map((filter) => ({ type: 'search', base_dn: PEOPLE, filter, attributes: ['1.1'], scope: 'subtree' })),
  );
  expect(failure).toBeUndefined();
  expect(rig.printed()).toContain(
    `dn:${ADMIN}\nadd ${cy}: success (0)\nmodify ${cy}: success (0)\nmodify_dn ${cy}: success (0)\ncompareTrue (6)\ndelete ${PEOPLE}: notAllowedOnNonLeaf (66)`,
  );
  expect(rig.printed()).toContain(
    `dn: ${BOB}\nsn: Mueller\njpegPhoto:: /9j/4AAQAP8=\n\ndn: uid=di,${BASE}\nsn:: dHdvCmxpbmVz\n`,
  );
  expect(
    eventsOf(rig, 'ldap_search_results')
      .map(({ count }) => count)
      .join(' '),
  ).toBe('2 1 1 1 1 1 1 0 1 1 3 1 2 3 1 1 1 0 0 0 1 4 0 1 4 0');
  const secure = `ldaps://127.0.0.1:${securePort}`;
  expect(await talk(secure, { custom_ca_cert_pem: pem }, { ...bind, password: 'wrong' })).toMatch(
    /refused the login, with invalidCredentials \(49\)/,
  );
  await expect(talk(`127.0.0.1:${port}`, { use_tls: true }, bind)).rejects.toThrow(/self.signed/);
});
