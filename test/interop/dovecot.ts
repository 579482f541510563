import { execFileSync } from 'node:child_process';
import { chmodSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { daemon, selfSigned } from './peers.ts';

const idOf = (flag, user) => execFileSync('id', [flag, user], { encoding: 'utf8' }).trim();

/** Dovecot on loopback, where any name logs in with "password". It will not keep mail as root. */
export async function dovecot() {
  const folder = scratch();
  chmodSync(folder, 0o777);
  const { cert, key, pem } = await selfSigned();
  const isRoot = userInfo().uid === 0;
  const user = isRoot ? 'nobody' : userInfo().username;
  const ports = {};
  for (const name of ['imap', 'imaps', 'pop3', 'pop3s']) ports[name] = await freePort();
  const listener = (name) => `inet_listener ${name} {\nport = ${ports[name]}\n}`;
  const login = (name) => `service ${name}-login {\nchroot =\n${listener(name)}\n${listener(`${name}s`)}\n}`;
  const config = `
base_dir = ${folder}/run
state_dir = ${folder}/state
log_path = /dev/stderr
listen = 127.0.0.1
protocols = imap pop3
ssl_cert = <${cert}
ssl_key = <${key}
auth_failure_delay = 0
first_valid_uid = 1
mail_fsync = never
mail_location = sdbox:~/mail
${isRoot ? '' : `default_internal_user = ${user}\ndefault_login_user = ${user}\ndefault_internal_group = ${idOf('-gn', user)}`}
namespace {\ninbox = yes\nseparator = /\n}
passdb {\ndriver = static\nargs = password=password\n}
userdb {\ndriver = static\nargs = uid=${idOf('-u', user)} gid=${idOf('-g', user)} home=${folder}/%u\n}
service anvil {\nchroot =\nunix_listener anvil-auth-penalty {\nmode = 0\n}\n}
${login('imap')}
${login('pop3')}
`;
  const path = join(folder, 'dovecot.conf');
  writeFileSync(path, config);
  await daemon('env', ['TZ=UTC', 'dovecot', '-F', '-c', path], 'starting up');
  return { ports, pem };
}
