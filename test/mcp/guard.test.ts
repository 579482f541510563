import { existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startMcp } from '../support/mcp.ts';
import { scratch } from '../support/scratch.ts';

const later = (...actions) => ({ type: 'schedule_task', task_id: 't', delay_secs: 999, actions });
const open = (protocol, fields) => ({ type: 'open_server', protocol, port: 0, ...fields });

test('no path leaves the root, by any field or link', async () => {
  const folder = scratch({ 'root/in.csv': 'a\n1', 'root/seed/a.csv': 'a\n1', 'out/secret.csv': 'a\n1' });
  const root = join(folder, 'root');
  symlinkSync('../out', join(root, 'link'));
  symlinkSync('../../out/secret.csv', join(root, 'seed/b.csv'));
  symlinkSync('../out/new.json', join(root, 'dangling.json'));
  const { call, refusal } = await startMcp(['--no-model', '--root', root], { cwd: join(folder, 'out') });
  const socket = { type: 'open_server', protocol: 'socket_file', startup_params: { socket_path: 'in.sock' } };
  const { server } = await call('apply_action', { action: socket });
  expect(existsSync(join(root, 'in.sock'))).toBe(true);
  const { client_id } = await call('start_client', { protocol: 'socket_file', remote_addr: 'in.sock' });
  await call('start_server', open('redis', { data: 'in.csv', files: ['in.csv'] }));
  for (const path of ['../out/secret.csv', join(folder, 'out/secret.csv'), 'link/secret.csv', 'link/new/x']) {
    for (const action of [
      open('http', { files: [path] }),
      open('redis', { data: path }),
      open('redis', { args: { data: ['in.csv', path] } }),
      open('http', { startup_params: { cert_path: path, key_path: path } }),
      open('tcp', { scheduled_tasks: [{ task_id: 't', script_path: path, script_language: 'js' }] }),
      { ...socket, startup_params: { socket_path: path } },
      { type: 'open_client', protocol: 'socket_file', remote_addr: path },
      { type: 'open_server', protocol: 'bluetooth_ble', startup_params: { hci: path } },
      { type: 'open_client', protocol: 'bluetooth_ble', remote_addr: path },
      open('openapi', { startup_params: { spec: path } }),
      open('kubernetes', { startup_params: { kubeconfig_path: path } }),
      { type: 'open_client', protocol: 'openapi', remote_addr: '127.0.0.1:2', startup_params: { spec_file: path } },
      { type: 'open_client', protocol: 'kubernetes', remote_addr: 'kubeconfig', startup_params: { kubeconfig: path } },
      { type: 'update_client', client_id, remote_addr: path },
      { type: 'change_model', model: `${path}.gguf` },
      later(later(open('http', { files: [path] }))),
    ]) {
      expect(await refusal('apply_action', { action })).toContain(`must be under ${root}`);
    }
  }
  expect(await refusal('start_server', open('redis', { data: 'seed' }))).toMatch(/^data: must be under/);
  for (const save_to of ['../out/new.json', 'dangling.json']) {
    expect(await refusal('export_rules', { server_id: server.server_id, save_to })).toMatch(/^save_to: must be under/);
  }
});

test('a script outside the sandbox needs a flag, which --yes is not', async () => {
  const script = (language) => ({
    event_pattern: '*',
    handler: { type: 'script', language, code: 'console.log("[]")' },
  });
  const { refusal, call } = await startMcp(['--no-model', '--yes']);
  for (const action of [
    open('tcp', { event_handlers: [script('node')] }),
    open('tcp', { script_inline: 'print([])' }),
    open('tcp', { scheduled_tasks: [{ task_id: 't', script_inline: 'print([])' }] }),
    { type: 'schedule_task', task_id: 't', script_inline: '1', script_language: 'perl' },
    later(open('tcp', { event_handlers: [script('go')] })),
  ]) {
    expect(await refusal('apply_action', { action })).toMatch(/--allow-native-scripts/);
  }
  await call('start_server', open('tcp', { event_handlers: [script('javascript')] }));
  for (const flags of [['--env', 'node'], ['--allow-native-scripts']]) {
    await (await startMcp(['--no-model', ...flags])).call(
      'start_server',
      open('tcp', { event_handlers: [script('node')] }),
    );
  }
  const off = await startMcp(['--no-model', '--no-scripts']);
  expect(await off.refusal('start_server', open('tcp', { event_handlers: [script('js')] }))).toMatch(/scripts are off/);
});

test("the embedded backend's model stays under the root, whatever its file is called", async () => {
  const root = join(scratch({ 'root/sub/a.txt': '', 'out/model.bin': '' }), 'root');
  symlinkSync('../out/model.bin', join(root, 'linked'));
  const { refusal } = await startMcp(['--use-embedded', '--root', root], { cwd: root });
  for (const model of ['sub/../../out/model.bin', 'linked']) {
    expect(await refusal('set_model', { model })).toMatch(/^model: must be under/);
  }
});
