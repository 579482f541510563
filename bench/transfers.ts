// One large file up and down, with the same real client on our server and on the usual one.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { dirname } from 'node:path';
import { type Command, file, freePort, median, netget, output, PYTHON, start } from './programs.ts';
import { atLeast, atMost, type Row } from './report.ts';

const MEGABYTES = 200;
const TARGET = 0.5;
const MAX_PEAK_MB = 200;

type Transfer = (port: number, direction: 'put' | 'get', local: string, remote: string) => Command;

async function listens(port: number): Promise<void> {
  const socket = connect(port, '127.0.0.1');
  await once(socket, 'data').finally(() => socket.destroy());
}

async function compare(
  protocol: string,
  work: string,
  transfer: Transfer,
  peer: { name: string; command(port: number): Command; remote: string },
  rounds: number,
): Promise<Row[]> {
  const [sent, received, bytes] = [file('sent', ''), file('received', ''), randomBytes(MEGABYTES * 1e6)];
  writeFileSync(sent, bytes);
  const entrants = [];
  for (const { command, remote } of [
    { command: (port: number) => netget({ protocol }, port), remote: '/large' },
    peer,
  ]) {
    const port = await freePort();
    entrants.push({
      server: await start(command(port), port, listens),
      remote,
      put: [] as number[],
      get: [] as number[],
    });
  }
  for (let round = 0; round < rounds; round++) {
    for (const entrant of entrants) {
      rmSync(received);
      for (const [direction, local] of [
        ['put', sent],
        ['get', received],
      ] as const) {
        const started = performance.now();
        await output(transfer(entrant.server.port, direction, local, entrant.remote));
        entrant[direction].push((MEGABYTES * 1000) / (performance.now() - started));
      }
      if (!readFileSync(received).equals(bytes)) throw new Error(`${work} changed the file`);
    }
  }
  const [ours, theirs] = entrants as [(typeof entrants)[0], (typeof entrants)[0]];
  const peak = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${ours.server.pid}/status`, 'utf8'))?.[1]) / 1000;
  await Promise.all(entrants.map(({ server }) => server.stop()));
  const rows = (['put', 'get'] as const).map((direction): Row => {
    const [a, b] = [median(ours[direction]), median(theirs[direction])];
    return [
      `${work} ${direction}, ${MEGABYTES} MB`,
      `${a.toFixed(0)} MB/s`,
      `${peer.name} ${b.toFixed(0)} MB/s`,
      ...atLeast(a / b, TARGET),
    ];
  });
  return [
    ...rows,
    [`Memory, at its peak over ${work}`, `${peak.toFixed(0)} MB`, '', '', atMost(peak, MAX_PEAK_MB, ' MB')[1]],
  ];
}

export async function transfers(rounds: number): Promise<Row[]> {
  const folder = dirname(file('served/large', ''));
  const key = `${folder}.key`;
  await output(['ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', key]);
  // Run as root, sshd insists on this folder.
  if (process.getuid?.() === 0) mkdirSync('/run/sshd', { recursive: true });
  const settings = [
    'ListenAddress 127.0.0.1',
    `HostKey ${key}`,
    `AuthorizedKeysFile ${key}.pub`,
    'StrictModes no',
    'PidFile none',
    'Subsystem sftp internal-sftp',
  ];
  const options = [
    'StrictHostKeyChecking=no',
    'UserKnownHostsFile=/dev/null',
    'IdentitiesOnly=yes',
    'IdentityAgent=none',
  ].flatMap((one) => ['-o', one]);
  const curl: Transfer = (port, direction, local, remote) => [
    'curl',
    '-sS',
    '--noproxy',
    '*',
    direction === 'put' ? '-T' : '-o',
    local,
    `ftp://127.0.0.1:${port}${remote}`,
  ];
  const sftp: Transfer = (port, direction, local, remote) => {
    const batch = file('batch', direction === 'put' ? `put ${local} ${remote}\n` : `get ${remote} ${local}\n`);
    return ['sftp', '-F', '/dev/null', '-i', key, ...options, '-b', batch, '-P', port, '127.0.0.1'];
  };
  const pyftpdlib = (port: number): Command => [
    PYTHON,
    '-m',
    'pyftpdlib',
    '-i',
    '127.0.0.1',
    '-p',
    port,
    '-w',
    '-d',
    folder,
  ];
  const sshd = (port: number): Command => [
    '/usr/sbin/sshd',
    '-D',
    '-p',
    port,
    '-f',
    file('sshd.conf', `${settings.join('\n')}\n`),
  ];
  return [
    ...(await compare('ftp', 'FTP', curl, { name: 'pyftpdlib', command: pyftpdlib, remote: '/large' }, rounds)),
    ...(await compare('ssh', 'SFTP', sftp, { name: 'sshd', command: sshd, remote: `${folder}/large` }, rounds)),
  ];
}
