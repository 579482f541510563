import { expect, test } from 'vitest';
import { instructed } from '../../src/planner/plan-logins.ts';
import { readLogins, withoutLogins } from '../../src/planner/read-logins.ts';
import { testEngine } from '../support/engine.ts';
import { planned } from './planning.ts';

const logins = (...pairs) => ({ users: pairs.map(([name, value]) => ({ name, value })) });

test.for([
  ['FTP server, user ada with password s3cret', { ada: 's3cret' }],
  ['FTP server, user=ada password=s3cret', { ada: 's3cret' }],
  ['FTP server (username: ada, pw: s3cret)', { ada: 's3cret' }],
  ['FTP server where only ada can log in, password s3cret', { ada: 's3cret' }],
  ['MySQL that lets in ada/s3cret and nobody else', { ada: 's3cret' }],
  ['SSH server with the credentials ada:s3cret', { ada: 's3cret' }],
  ["FTP server, user ada with password 'my pass'", { ada: 'my pass' }],
  ['FTP server, user ada, pwd s3cret', { ada: 's3cret' }],
  ['FTP server, username and password ada/s3cret', { ada: 's3cret' }],
  ['FTP server, login ada/s3cret and bob/other', { ada: 's3cret', bob: 'other' }],
  ['FTP server, login ada/s3cret, and nobody else should get in', { ada: 's3cret' }],
  ['SSH server for ada:s3cret', { ada: 's3cret' }],
  ['SSH server that rejects all passwords', {}],
  ['FTP server, admin user with password s3cret', { admin: 's3cret' }],
  ['FTP server, user ada, password should be s3cret', { ada: 's3cret' }],
  ['FTP server, root with password s3cret', { root: 's3cret' }],
  ['MQTT broker, clients must authenticate as ada / s3cret', { ada: 's3cret' }],
  ['Redis with requirepass s3cret', { '*': 's3cret' }],
  ['Redis behind the password s3cret', { '*': 's3cret' }],
  ['FTP server, allow the users ada and bob', { ada: null, bob: null }],
])('code reads the logins of: %s', async ([sentence, users]) => {
  const { action, ollama } = await planned(sentence);
  expect(action).toEqual({ type: 'open_server', protocol: expect.any(String), startup_params: { users } });
  expect(ollama.requests).toEqual([]);
});

test.for([
  'FTP server where I can log in with password s3cret',
  'FTP server, accept users ada and bob, password s3cret',
])('code does not guess at: %s', (sentence) => {
  expect(readLogins(sentence)).toBeUndefined();
});

test.for([
  ['MySQL with a users table, user ada with password s3cret', { ada: 's3cret' }],
  ['MySQL with tables a and b, login ada/s3cret', { ada: 's3cret' }],
  ['MySQL with a table of id, username and password', undefined],
  ['FTP server, user read/write access', undefined],
  ['SSH honeypot that logs usernames and passwords', undefined],
])('tells logins from other uses of their words: %s', ([sentence, users]) => {
  expect(readLogins(sentence)).toEqual({ users, rest: expect.any(String) });
});

test('a login that is to be turned away never becomes the one that gets in', async () => {
  await expect(planned('SSH server, reject user root with password root', logins(['root', 'root']))).rejects.toThrow(
    /unclear who may log in/,
  );
});

test('what else a sentence asks stays in it', () => {
  expect(withoutLogins('FTP server with \0, read only', { ada: 'x' }, 'FTP')).toBe('read only');
});

test('what has a secret is an OAuth client, and what has a password is a user', async () => {
  const { action } = await planned('OAuth2 server, client shop with secret k3y, user ada with password s3cret');
  expect(action.startup_params).toEqual({ users: { ada: 's3cret' }, clients: { shop: { secret: 'k3y' } } });
});

test("a model picks other logins out of the sentence's own words", async () => {
  const { action, ollama } = await planned(
    'FTP server for ada, and the password is s3cret',
    logins(['ada', 's3cret'], ['*', 's3cret'], ['eve', 'x']),
  );
  expect(action).toEqual({ type: 'open_server', protocol: 'ftp', startup_params: { users: { ada: 's3cret' } } });
  expect(ollama.requests[0].format.properties.users.items.properties.value.enum).toEqual(['ada', 's3cret', '*']);
});

test.for([[logins()], [logins(['ada', '*'])], [logins(['*', '*'])]])(
  'a reply that would leave the door open starts nothing: %j',
  async ([reply]) => {
    await expect(planned('FTP server for ada, and the password is s3cret', reply)).rejects.toThrow(
      /unclear who may log in/,
    );
  },
);

test.for([
  'SSH server that takes any username and password: id prints "root"',
  'SSH server: cat /etc/passwd prints "root"',
])('keeps nobody out: %s', async (sentence) => {
  const rules = [
    {
      event: 'ssh_shell_command',
      when: { command: 'cat /etc/passwd' },
      do: [{ type: 'ssh_shell_response', response: 'root' }],
    },
  ];
  const { action, ollama } = await planned(sentence, { rules });
  expect(action.startup_params).toBeUndefined();
  expect(ollama.requests).toHaveLength(1);
});

test('with no planning, logins that code can read are checked by code and kept from the model', async () => {
  const { log, lines } = testEngine();
  expect(await instructed('telnet', 'You are a router. Login ada/s3cret', log)).toEqual({
    instruction: 'You are a router.',
    startup_params: { users: { ada: 's3cret' } },
  });
  expect(lines).toEqual([]);
  const unread = 'Accept passwords that rhyme';
  for (const protocol of ['ssh', 'telnet'])
    expect(await instructed(protocol, unread, log)).toEqual({ instruction: unread });
  expect(lines.join()).toMatch(/warn: The model will judge each login.*warn: No peer is made to log in/);
});

test.for([
  'No password works',
  'no credentials are accepted',
  'accepts no credentials',
  'accept no logins',
  'allow no logins',
  'no login will ever succeed',
])('lets nobody in on: %s', async (words) => {
  const closed = { users: {} };
  expect((await planned(`SSH server. ${words}`)).action.startup_params).toEqual(closed);
  for (const protocol of ['ftp', 'imap'])
    expect((await instructed(protocol, words, testEngine().log)).startup_params).toEqual(closed);
});

test.for(['no password needed', 'it requires no credentials', 'no login is required', 'no auth'])(
  'lets anybody in on: %s',
  async (words) => {
    expect((await instructed('ftp', words, testEngine().log)).startup_params).toEqual({ users: { '*': null } });
  },
);

test.for([
  'FTP server with user alice password s3cret instead of user admin password admin1',
  'FTP server with user alice password s3cret rather than the login admin/admin1',
  'FTP server, user alice password s3cret (formerly user bob password old1)',
  'FTP server, user alice with password s3cret was removed, user bob with password b2',
  'FTP server, user alice password s3cret. That account is gone. User bob password b2',
  'FTP server, user alice has no password yet so lock her out',
  'FTP server, user alice has no password yet',
  'FTP server, no anonymous access',
  'FTP server, anonymous logins are disabled',
  'FTP server. Block these: eve/ash2',
  'FTP server, eve/ash2 is banned',
])('starts nothing, whatever a model would say, on: %s', async (sentence) => {
  await expect(planned(sentence, logins(['alice', 's3cret']))).rejects.toThrow(/unclear who may log in/);
  expect((await instructed('ftp', sentence, testEngine().log)).startup_params).toBeUndefined();
});

test.for(['restricted to alice', 'just for alice', 'for alice only', 'reserved for the user alice'])(
  'a model says whom a server is kept for: %s',
  async (words) => {
    const { action } = await planned(`FTP server ${words}`, logins(['alice', '*']));
    expect(action.startup_params).toEqual({ users: { alice: null } });
  },
);

test.for([
  'FTP server just for fun',
  'FTP server just for testing',
  'FTP server only for uploads',
  'FTP server restricted to localhost',
  'FTP server limited to 3 clients',
  'FTP server, no anonymous uploads',
  'MQTT broker, block sensors/room1 as a topic',
])('speaks of no account: %s', (sentence) => {
  expect(readLogins(sentence)).toEqual({ rest: sentence });
});

test.for(['webdav', 'redis', 'mqtt'])(
  'a %s peer need not log in, so logins that code cannot read start nothing',
  async (protocol) => {
    const words = 'ask for a login. I will go by ada, with the password fern12';
    await expect(instructed(protocol, words, testEngine().log)).rejects.toThrow(/unclear who may log in/);
  },
);
