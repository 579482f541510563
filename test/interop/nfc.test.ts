import { realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { rule, serve, testEngine } from '../support/engine.ts';
import { NETGET } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { openscHeard, scriptorHeard } from './card-tools.ts';
import { host } from './lab.ts';
import { eventsOf, output, PYTHON } from './peers.ts';

const PEERS = ['-B', fileURLToPath(new URL('card_peers.py', import.meta.url))];
const SELECT_TAG = ['00a4040007d276000085010100', '00a4000c02e104'];
const SAMPLES = [
  { uri: 'mailto:a@example.com' },
  { text: 'Grüße', language: 'de' },
  { mime_type: 'text/plain', id: 'one', data: 'x'.repeat(700), encoding: 'utf8' },
  { tnf: 4, record_type: 'example.com:kind', data: '0001', encoding: 'hex' },
];

const peer = async (...args) => JSON.parse(await output(PYTHON, [...PEERS, ...args.map(String)]));
const answer = (match, fields) => rule('nfc_apdu_received', match, { type: 'respond_to_apdu', ...fields });

/** A host with its own /run, which this process joins. Its pcscd has Debian's vpcd, or one that connects to `port`. */
async function desk() {
  const there = await host('desk');
  there.enter();
  vi.stubEnv('PCSCLITE_CSOCK_NAME', `/proc/${there.pid}/root/run/pcscd/pcscd.comm`);
  onTestFinished(() => vi.unstubAllEnvs());
  const readers = async () => (await there.run('opensc-tool', ['--list-readers'])).stdout;
  return {
    ...there,
    async pcscd(port) {
      const folder = scratch();
      const driver = 'FRIENDLYNAME "Reversed"\nLIBPATH /usr/lib/pcsc/drivers/serial/libifdvpcd.so';
      writeFileSync(join(folder, 'vpcd'), `${driver}\nDEVICENAME 127.0.0.1:${port}\n`);
      const args = ['--foreground', ...(port ? ['--config', folder] : [])];
      return there.daemon('pcscd', args, async () => (await readers()).includes('00 00'));
    },
    card: () => until(async () => /^0\s+Yes/m.test(await readers())),
    /** The responses that opensc-tool gets, in hex. */
    async send(...apdus) {
      const printed = await there.output(
        'opensc-tool',
        apdus.flatMap((apdu) => ['--send-apdu', apdu]),
      );
      return openscHeard(printed);
    },
  };
}

test('opensc-tool reads and writes the tag through a vpcd that connects to it', async () => {
  const there = await desk();
  const long = '5a'.repeat(600);
  const rig = await serve({
    protocol: 'nfc',
    port: 4000,
    startup_params: { uri: 'https://example.com', atr: '3B 81 80 01 80 80' },
    event_handlers: [
      answer({ instruction: 'get_data', p1: '7A' }, { status: '9000', data: long, encoding: 'hex' }),
      answer({ instruction: 'verify', text: '1234' }, { status: '9000' }),
      answer({ instruction: 'verify' }, { status: '63c2' }),
    ],
  });
  // The second slot connects to the next port, and vpcd 0.8 aborts when a reversed slot has no card.
  await rig.serve({ protocol: 'nfc', port: 4001 });
  await there.pcscd(rig.port);
  await there.card();
  expect(await there.output('opensc-tool', ['--reader', '0', '--atr'])).toBe('3b:81:80:01:80:80\n');
  const [, , length, message] = await there.send(...SELECT_TAG, '00b0000002', '00b0000210');
  expect(length).toBe('00109000');
  expect(await peer('decode', message.slice(0, -4))).toEqual([{ uri: 'https://example.com' }]);
  const write = ['00d60000020000', '00d6000209d101055402656e6869', '00d60000020009'];
  const others = ['002000000431323334', '002000000430303030', '0084000008'];
  expect(await there.send(...SELECT_TAG, ...write, ...others)).toEqual([...Array(6).fill('9000'), '63c2', '6d00']);
  const input = `00ca7a0000012c${'a5'.repeat(300)}0258\n`;
  expect(scriptorHeard(await there.output('scriptor', ['-r', 'Reversed 00 00'], { input }))).toBe(`${long}9000`);
  expect(eventsOf(rig, 'nfc_apdu_received').at(-1)).toMatchObject({ data: 'a5'.repeat(300), le: 600 });
  expect(eventsOf(rig, 'nfc_ndef_written').map(({ records }) => records)).toEqual([[{ text: 'hi', language: 'en' }]]);
});

test("the tag connects to Debian's vpcd, waits for it, and keeps a write while pcscd restarts", async () => {
  const there = await desk();
  const rig = await serve({ protocol: 'nfc', startup_params: { vpcd: '127.0.0.1:35963', text: 'before' } });
  await until(() => rig.lines.some((line) => line.includes('cannot reach the vpcd at 127.0.0.1:35963')));
  expect(await there.sh('ss -Hltn')).toBe('');
  const first = await there.pcscd();
  await there.card();
  expect(await there.output(process.execPath, [NETGET, '--client', 'nfc', '--connect', 'pcsc'])).toBe('text: before\n');
  const records = [{ text: 'hi', language: 'en' }];
  await rig.connect({ protocol: 'nfc', remote_addr: 'pcsc', steps: [{ type: 'write_ndef', records }] });
  first.child.kill();
  await first.exited;
  await there.pcscd();
  await there.card();
  const [, , file] = await there.send(...SELECT_TAG, '00b000000b');
  expect([file.slice(0, 4), await peer('decode', file.slice(4, -4))]).toEqual(['0009', records]);
  await rig.engine.close();
  await until(async () => (await there.run('opensc-tool', ['--atr'])).stderr.includes('Card not present'));
});

test('nfcpy reads our records, and we read what it writes', async () => {
  const records = [{ text: 'é'.repeat(300), language: 'fr' }, { uri: 'urn:epc:id:x' }, SAMPLES[2], SAMPLES[3]];
  const rig = await serve({ protocol: 'nfc', startup_params: { uri: 'https://www.example.com/a', records } });
  expect(await peer('read', rig.port, 'write')).toEqual({
    records: [
      { uri: 'https://www.example.com/a' },
      ...records.slice(0, 2),
      { type: 'text/plain', id: 'one', hex: '78'.repeat(700) },
      { type: 'urn:nfc:ext:example.com:kind', id: '', hex: '0001' },
    ],
    capacity: 8192,
    writable: true,
  });
  expect(eventsOf(rig, 'nfc_ndef_written').map((event) => event.records)).toEqual([SAMPLES]);
  const locked = await rig.serve({ protocol: 'nfc', startup_params: { read_only: true, capacity: 48 } });
  expect(await peer('read', locked.port)).toEqual({ records: [], capacity: 48, writable: false });
});

test('the client lists readers, sends APDUs, and reads a tag on vicc behind pcscd', async () => {
  const there = await desk();
  const rig = testEngine();
  const talk = async (steps, startup_params) =>
    (await rig.connect({ protocol: 'nfc', remote_addr: 'pcsc', steps, startup_params })).failure?.message;
  const read = { type: 'read_ndef' };
  await expect(talk([])).rejects.toThrow('Cannot connect to pcsc: the PC/SC service is not running');
  await there.pcscd();
  expect(await talk([read])).toContain('there is no card in "Virtual PCD 00 00", "Virtual PCD 00 01"');
  const vicc = there.start(PYTHON, [...PEERS, 'card']);
  await there.card();
  const apdus = ['0084000008', '00a4040c03010203'].map((apdu) => ({ type: 'send_apdu', apdu }));
  expect(await talk([{ type: 'list_readers' }, ...apdus, read])).toBeUndefined();
  const atr = (await there.output('opensc-tool', ['--reader', '0', '--atr'])).replace(/[:\n]/g, '');
  expect(eventsOf(rig, 'nfc_readers_listed')).toEqual([
    { readers: [{ name: 'Virtual PCD 00 00', atr }, { name: 'Virtual PCD 00 01' }] },
  ]);
  expect(eventsOf(rig, 'nfc_response_received')).toMatchObject([
    { status: '9000', data: expect.stringMatching(/^\w{16}$/) },
    { status: '6a82', meaning: 'not_found' },
  ]);
  expect(eventsOf(rig, 'nfc_ndef_read').map((event) => event.records)).toEqual([SAMPLES]);
  expect(await talk([read], { reader: 'acme' })).toContain('no reader\'s name has "acme" in it');

  // A call that is stuck in the library must not keep the command from ending.
  const document = join(scratch(), 'stuck.json');
  const stuck = { protocol: 'nfc', remote_addr: 'pcsc', startup_params: { reader: '00 01', reply_timeout_secs: 3 } };
  writeFileSync(document, JSON.stringify({ actions: [{ type: 'open_client', ...stuck, steps: [apdus[0]] }] }));
  await rig.serve({ protocol: 'nfc', startup_params: { vpcd: '127.0.0.1:35964' }, faults: [{ delay_ms: 600_000 }] });
  await until(async () => /^1\s+Yes/m.test((await there.run('opensc-tool', ['--list-readers'])).stdout));
  expect(await there.run(process.execPath, [NETGET, '--load', document])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('no reply in 3 s'),
  });
  expect(vicc.child.exitCode).toBeNull();
});

test('the client says so when the PC/SC library is missing', async () => {
  const there = await host('bare');
  const [, library] = /libpcsclite\.so\.1 .*=> (.*)/.exec(await there.sh('/sbin/ldconfig -p'));
  await there.output('mount', ['--bind', '/dev/null', realpathSync(library)]);
  expect(await there.run(process.execPath, [NETGET, '--client', 'nfc', '--connect', 'pcsc'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('install libpcsclite1 and pcscd'),
  });
});
