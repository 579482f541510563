import { chownSync, readdirSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { freePort } from '../support/sockets.ts';
import { until } from '../support/waiting.ts';
import { daemon, output } from './peers.ts';

const NOBODY = 65_534;

/** MariaDB for the current test, with a root user who has no password. It gives the port. */
export async function startMariadb(...settings) {
  const [folder, port] = [scratch(), await freePort()];
  const common = [
    '--no-defaults',
    `--datadir=${join(folder, 'data')}`,
    `--user=${userInfo().username}`,
    '--innodb-log-file-size=4M',
    '--innodb-flush-log-at-trx-commit=0',
  ];
  await output('mariadb-install-db', [...common, '--auth-root-authentication-method=normal', '--skip-test-db']);
  const place = [`--port=${port}`, '--bind-address=127.0.0.1', `--socket=${join(folder, 's')}`];
  await daemon('mariadbd', [...common, ...place, ...settings], 'ready for connections');
  return port;
}

/** PostgreSQL for the current test. It refuses to run as root. */
export async function startPostgres() {
  const login = { user: 'ada', password: 'hunter22' };
  const [cwd, port] = [scratch({ password: login.password }), await freePort()];
  const owner = userInfo().uid === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  if (owner.uid) for (const path of [cwd, join(cwd, 'password')]) chownSync(path, NOBODY, NOBODY);
  const bin = join('/usr/lib/postgresql', readdirSync('/usr/lib/postgresql').sort().at(-1), 'bin');
  const flags = ['-U', login.user, '-A', 'scram-sha-256', '-E', 'UTF8', '--locale=C', '--no-sync', '--pwfile=password'];
  await output(join(bin, 'initdb'), ['-D', 'data', ...flags], { ...owner, cwd });
  const server = start(join(bin, 'postgres'), ['-D', 'data', '-h', '127.0.0.1', '-p', `${port}`, '-k', cwd, '-F'], {
    ...owner,
    cwd,
  });
  await until(() => server.stderr().includes('ready to accept connections'));
  return { port, login };
}
