import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { run, start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';

export const PYTHON = fileURLToPath(new URL('../../.peers/python/bin/python', import.meta.url));
export const ALL_BYTES = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));

/** Starts a server, and resolves once `ready` holds. Debian keeps sbin off an ordinary user's path. */
export async function daemon(command, args, ready) {
  const running = start(command, args, { env: { ...process.env, PATH: `${process.env.PATH}${delimiter}/usr/sbin` } });
  await Promise.race([
    until(() => (typeof ready === 'string' ? running.stderr().includes(ready) : ready())),
    running.exited.then(({ stderr }) => Promise.reject(new Error(`${command} ended before it was ready:\n${stderr}`))),
  ]);
  return running;
}

/** Gives what a program prints, and fails the test unless it succeeds. */
export async function output(command, args, options) {
  const result = await run(command, args, options);
  expect(result.status, `${command}: ${result.stderr}${result.stdout}`).toBe(0);
  return result.stdout;
}

/** Runs a script with the drivers in requirements.txt, and gives what it prints. */
export function python(code, ...args) {
  return output(PYTHON, ['-c', code, ...args.map(String)]);
}

/** A self-signed certificate for 127.0.0.1, made by OpenSSL. */
export async function selfSigned() {
  const folder = scratch();
  const [cert, key] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=own.test';
  const names = ['-addext', 'subjectAltName=IP:127.0.0.1'];
  await output('openssl', [...request.split(' '), ...names, '-out', cert, '-keyout', key]);
  return { cert, key, pem: readFileSync(cert, 'utf8') };
}

/** The fields of each event with this name. */
export function eventsOf(rig, name) {
  return rig.journal.filter(({ event }) => event === name).map(({ data }) => data);
}

/** Settings with which unbound needs nothing of the machine, and refuses every name that it is not given. */
export const UNBOUND_ALONE = `username: ""
      chroot: ""
      directory: ""
      pidfile: ""
      use-syslog: no
      so-reuseport: no
      module-config: "iterator"
      local-zone: "." refuse`;
