import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { buildCommand, readCommand } from '../../../src/kit/card/apdu.ts';
import { readNdef } from '../../../src/kit/card/ndef.ts';
import { plan } from '../../../src/planner/planner.ts';
import { exchange } from '../../../src/protocols/usb-nfc/nfc/terminal.ts';
import { frame, readFrame } from '../../../src/protocols/usb-nfc/nfc/vpcd.ts';
import { Connection } from '../../../src/transport/connection.ts';
import { PeerFault } from '../../../src/wire/fault.ts';
import { rule, script, serve, testLog } from '../../support/engine.ts';

const [APPLICATION, CONTAINER, FILE] = ['00a4040007d276000085010100', '00a4000c02e103', '00a4000c02e104'];
const hex = (text) => Buffer.from(text, 'hex');
const failing = (event) => script(event, undefined, 'function handle() { throw new Error("no"); }');

async function card(fields) {
  const rig = await serve({ protocol: 'nfc', ...fields });
  const socket = connect(rig.port, '127.0.0.1');
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  const stream = new Connection(socket);
  async function send(...apdus) {
    const responses = [];
    for (const apdu of apdus) {
      stream.write(frame(hex(apdu)));
      if (apdu !== '02') responses.push((await readFrame(stream)).toString('hex'));
    }
    return responses;
  }
  const talk = async (...steps) =>
    (await rig.connect({ protocol: 'nfc', remote_addr: `127.0.0.1:${rig.port}`, steps })).failure?.message;
  const events = (name) =>
    rig.journal.filter(({ event, role }) => role === 'server' && event === name).map(({ data }) => data);
  return { ...rig, send, talk, events };
}

test.for([
  ['00a40102', 0, undefined],
  ['00a4010200', 0, 256],
  ['00a4010201aa', 1, undefined],
  ['00a4010201aa05', 1, 5],
  ['00a40102000000', 0, 65_536],
  [`00a40102000100${'aa'.repeat(256)}`, 256, undefined],
  ['00a40102000001aa0101', 1, 257],
])('reads and builds case %# of a command', ([apdu, length, le]) => {
  const command = readCommand(hex(apdu));
  expect(command).toEqual({ cla: 0, ins: 0xa4, p1: 1, p2: 2, data: Buffer.alloc(length, 0xaa), le });
  expect(buildCommand(command).toString('hex')).toBe(apdu);
});

test('a malformed command gets 6700 and is no event', async () => {
  const rig = await card();
  const bad = [
    '',
    'ff',
    '00a404',
    '00a4040002aa',
    '00a4040001aabbcc',
    '00a404000001',
    '00a40400000000aa',
    '00a40400000001aa00',
  ];
  expect(await rig.send(...bad)).toEqual(bad.map(() => '6700'));
  expect(rig.journal).toEqual([]);
});

test('a long response waits for GET RESPONSE, and events name the selected application until a reset', async () => {
  const reply = { type: 'respond_to_apdu', status: '90 00', data: 'abcde' };
  const rig = await card({ event_handlers: [rule('nfc_apdu_received', { cla: '00' }, reply)] });
  expect(await rig.send('00a4040001f002', '00c0000001', '00c0000002', '80cb000000', '02', '80a4040001f1')).toEqual([
    '61626103',
    '636102',
    '64659000',
    '6d00',
    '6a82',
  ]);
  expect(rig.events('nfc_apdu_received').map(({ instruction, application }) => [instruction, application])).toEqual([
    ['select', ''],
    ['get_data', 'f0'],
    ['select', ''],
  ]);
});

test('the tag refuses what does not fit, and keeps its message', async () => {
  const rig = await card({ startup_params: { text: 'hi', capacity: 14 } });
  const steps = [
    ['00b0000002', '6d00'],
    [APPLICATION, '9000'],
    ['00b0000002', '6986'],
    [CONTAINER, '9000'],
    ['00d6000001ff', '6982'],
    [FILE, '9000'],
    ['00b0001001', '6b00'],
    ['00b0810001', '6a86'],
    ['00b00000', '6700'],
    ['00d6000002000f', '6a84'],
    ['00d6000f020000', '6a84'],
    ['00b0000000', '0009d101055402656e686900000000009000'],
  ];
  expect(await rig.send(...steps.map(([apdu]) => apdu))).toEqual(steps.map(([, response]) => response));
  const long = [{ text: 'far too long for it' }];
  expect(await rig.talk({ type: 'write_ndef', records: long })).toContain('and the tag holds 14');
  const push = (records) => rig.server.broadcast({ type: 'set_ndef_message', records });
  expect(() => push(long)).toThrow("the tag's capacity is 14");
  push([{ uri: 'tel:1' }]);
  await rig.talk({ type: 'read_ndef' });
  expect(rig.printed()).toBe('uri: tel:1\n');
});

test('a read-only tag refuses writes', async () => {
  const rig = await card({ startup_params: { read_only: true } });
  expect(await rig.send(APPLICATION, FILE, '00d60000020000')).toEqual(['9000', '9000', '6982']);
  expect(await rig.talk({ type: 'write_ndef', records: [] })).toContain('the tag is read-only');
});

test('a write that is no NDEF says why, and erasing the tag is a write', async () => {
  const rig = await card({ startup_params: { text: 'hi' } });
  await rig.send(APPLICATION, FILE, '00d60000030001d1');
  await rig.talk({ type: 'write_ndef', records: [] }, { type: 'read_ndef' });
  expect(rig.events('nfc_ndef_written')).toEqual([
    { records: [], problem: expect.stringContaining('ends'), message: 'd1' },
    { records: [], message: 'd00000' },
  ]);
  expect(rig.printed()).toContain('The tag is empty.');
});

test('a failed handler gives 6f00, and undoes a write', async () => {
  const rig = await card({
    startup_params: { text: 'kept' },
    event_handlers: ['nfc_apdu_received', 'nfc_ndef_written'].map(failing),
  });
  expect(await rig.send('00ca000000')).toEqual(['6f00']);
  expect(await rig.talk({ type: 'write_ndef', records: [{ text: 'lost' }] })).toContain('6f00');
  await rig.talk({ type: 'read_ndef' });
  expect(rig.printed()).toBe('text: kept\n');
  expect(await (await card({ event_handlers: [failing('nfc_tag_selected')] })).send(APPLICATION)).toEqual(['6f00']);
  expect(await (await card({ event_handlers: [rule('nfc_apdu_received')] })).send('00ca000000')).toEqual(['6f00']);
});

test.for([
  [{ atr: '3b80800102' }, 'check byte 01'],
  [{ atr: '3b02aa' }, 'announces 4 bytes'],
  [{ atr: 'zz' }, 'must be hex'],
  [{ records: [{ uri: 'a', text: 'b' }] }, 'just one of'],
  [{ records: [{ mime_type: 'a/b', data: 'x', encoding: 'hex' }] }, 'is not hex'],
  [{ text: 'x'.repeat(9000) }, 'capacity is 8192'],
])('refuses bad parameters: $1', async ([startup_params, message]) => {
  await expect(serve({ protocol: 'nfc', startup_params })).rejects.toThrow(message);
});

test('joins the chunks of a record, and blames the peer for a message that is cut', () => {
  const message = hex('b20301612f627836000179560001' + '7a');
  expect(readNdef(message)).toEqual([{ mime_type: 'a/b', data: 'xyz', encoding: 'utf8' }]);
  for (let at = 1; at < message.length; at++) expect(() => readNdef(message.subarray(0, at))).toThrow(PeerFault);
});

test('the reader corrects a length, joins pieces, and gives up on a response with no end', async () => {
  const script = { '00ca000000': '6c02', '00ca000002': '01026101', '00c0000001': '039000' };
  const transmit = async (apdu) => hex(script[apdu.toString('hex')] ?? '6100');
  expect(await exchange(transmit, hex('00ca000000'))).toEqual({ data: hex('010203'), status: 0x9000 });
  await expect(exchange(transmit, hex('00b0000000'))).rejects.toThrow('does not end');
});

const uri = 'https://example.com';
test.for([
  ['an NFC tag with the URL https://example.com', { startup_params: { uri } }],
  ['NFC tag on port 4000 that links to https://example.com.', { port: 4000, startup_params: { uri } }],
  [
    'NFC tag with the URL https://example.com:8443/a on port 4000',
    { port: 4000, startup_params: { uri: `${uri}:8443/a` } },
  ],
  [
    'read-only NFC tag with the text "Hi, it\'s me" and the URL "tel:1"',
    { startup_params: { text: "Hi, it's me", uri: 'tel:1', read_only: true } },
  ],
  ['NFC tag that says "hello"', { startup_params: { text: 'hello' } }],
  ['NFC card with ATR 3B:80:80:01:01', { startup_params: { atr: '3B:80:80:01:01' } }],
  [
    'NFC tag for https://example.com that connects to vpcd at 127.0.0.1:35963',
    { startup_params: { uri, vpcd: '127.0.0.1:35963' } },
  ],
  ['connect to pcsc://localhost', { type: 'open_client', remote_addr: 'pcsc://localhost' }],
])('plans with no model: %s', async ([sentence, action]) => {
  expect(await plan(sentence, { log: testLog().log })).toEqual([{ type: 'open_server', protocol: 'nfc', ...action }]);
});
