// The built-in shell against bash and the real commands, and on the terminal of a real telnet.
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rule, serve } from '../support/engine.ts';
import { run, start } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { eventsOf } from './peers.ts';

/** One a line, where ⏎ is a line end inside it. */
const SCENES = readFileSync(new URL('shell-scenes.txt', import.meta.url), 'utf8')
  .trimEnd()
  .split('\n');
const FILES = {
  'fruit.txt': 'pear\napple\nBanana\nfig\napple\n',
  'nums.txt': '10 ten\n9 nine more\n-1 less\n',
  'users.txt': 'root:10:x\nada:9:y\n',
  'bare.txt': 'a café\nno line end',
  '.hidden': '',
  'd/inner.txt': 'inner\n',
  'd/e/deep.txt': 'deep\n',
};

test.for(SCENES)('does as bash does: %s', async (scene) => {
  const command = scene.replaceAll('⏎', '\n').replaceAll('␣', ' ');
  const rig = await serve({ protocol: 'ssh', data: scratch(FILES) });
  await rig.connect({
    protocol: 'ssh',
    remote_addr: `127.0.0.1:${rig.port}`,
    steps: [{ type: 'execute_command', command }],
  });
  const [ours] = eventsOf(rig, 'ssh_output_received');
  const real = await run('bash', ['--norc', '-c', command], {
    cwd: scratch(FILES),
    env: { PATH: '/usr/bin:/bin', LC_ALL: 'C', TZ: 'UTC' },
  });
  expect([ours.output, ours.exit_code, ours.stderr !== ''], ours.stderr).toEqual([
    real.stdout,
    real.status,
    real.stderr !== '',
  ]);
});

test.for(['inetutils-telnet', 'busybox telnet'])('%s gets the shell, with echo and editing', async (telnet) => {
  const rig = await serve({
    protocol: 'telnet',
    data: scratch(FILES),
    startup_params: { shell: true, users: { ada: 'lovelace' } },
    event_handlers: [rule('telnet_message_received', { message: 'motd' }, { type: 'send_telnet_line', line: 'ruled' })],
  });
  const program = join(scratch({ program: `#!/bin/sh\n${telnet} 127.0.0.1 ${rig.port}; exec cat\n` }), 'program');
  chmodSync(program, 0o755);
  const { child, stdout } = start('socat', ['-', `EXEC:${program},pty,setsid,ctty,stderr`]);
  const shows = (text) => until(() => stdout().replace(/\r+\n/g, '\n').includes(text));
  for (const [prompt, keys] of [
    ['login: ', 'ada\r'],
    ['Password: ', 'lovelace\r'],
    ['ada@server:/$ ', 'cd d; motd | tr a-z A-Z; cat inn'],
    ['cat inn', 'x\x7fer.txt\r'],
    ['\nRULED\ninner\nada@server:/d$ ', 'exit\r'],
  ]) {
    await shows(prompt);
    child.stdin.write(keys);
  }
  await shows('Connection closed');
  expect(stdout().match(/cd d; motd/g)).toHaveLength(1);
  expect(stdout()).not.toContain('lovelace');
});
