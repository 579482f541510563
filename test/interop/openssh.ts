// OpenSSH's programs, kept from the user's own configuration, keys and agent.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { run, start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { daemon, output } from './peers.ts';

export async function keyPair(type = 'ed25519', passphrase = '') {
  const path = join(scratch(), 'key');
  await output('ssh-keygen', [
    '-q',
    '-t',
    type,
    ...(type === 'rsa' ? ['-b', '2048'] : []),
    '-N',
    passphrase,
    '-f',
    path,
  ]);
  const [, fingerprint] = (await output('ssh-keygen', ['-l', '-f', `${path}.pub`])).split(' ');
  return { path, fingerprint, line: readFileSync(`${path}.pub`, 'utf8').trim() };
}

/** It logs in with `key`, or else with `password`. */
export function openssh(port, { user = 'ada', password = 'lovelace', key, options = {} } = {}) {
  const knownHosts = join(scratch(), 'known_hosts');
  const settings = {
    Port: port,
    User: user,
    UserKnownHostsFile: knownHosts,
    GlobalKnownHostsFile: '/dev/null',
    StrictHostKeyChecking: 'accept-new',
    IdentityAgent: 'none',
    IdentitiesOnly: 'yes',
    IdentityFile: key?.path ?? 'none',
    PreferredAuthentications: key ? 'publickey' : 'password',
    NumberOfPasswordPrompts: 1,
    LogLevel: 'ERROR',
    ...options,
  };
  const flags = ['-F', '/dev/null', ...Object.entries(settings).flatMap(([name, value]) => ['-o', `${name}=${value}`])];
  const askpass = join(scratch(), 'askpass');
  writeFileSync(askpass, `#!/bin/sh\necho '${password}'\n`, { mode: 0o755 });
  const env = { ...process.env, SSH_ASKPASS: askpass, SSH_ASKPASS_REQUIRE: 'force' };
  const begin = (program, args, more) => start(program, [...flags, ...args], { env, ...more });
  return {
    knownHosts,
    flags,
    env,
    begin,
    ssh: (command, input = '') => begin('ssh', ['127.0.0.1', command], { input }).exited,
    scp: (...args) => run('scp', [...flags, ...args], { env }),
    sftp: (lines, cwd) =>
      begin('sftp', ['-o', 'BatchMode=no', '-b', '-', '127.0.0.1'], { input: `${lines.join('\n')}\n`, cwd }).exited,
    terminal() {
      const running = begin('ssh', ['-tt', '127.0.0.1']);
      return {
        ...running,
        type: (keys) => running.child.stdin.write(keys),
        shows: (text) => until(() => running.stdout().includes(text)),
      };
    },
  };
}

/** A real sshd, which lets the present user in with `key`. */
export async function sshd(key) {
  const [port, host] = [await freePort(), await keyPair()];
  const settings = [
    `ListenAddress=127.0.0.1:${port}`,
    `HostKey=${host.path}`,
    `AuthorizedKeysFile=${key.path}.pub`,
    'StrictModes=no',
    'PidFile=none',
    'PermitUserRC=no',
    'Subsystem=sftp internal-sftp',
  ];
  if (userInfo().uid === 0) mkdirSync('/run/sshd', { recursive: true });
  await daemon(
    '/usr/sbin/sshd',
    ['-D', '-e', '-f', '/dev/null', ...settings.flatMap((one) => ['-o', one])],
    'Server listening',
  );
  return { port, host, username: userInfo().username };
}
