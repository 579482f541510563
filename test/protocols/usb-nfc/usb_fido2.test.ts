import { createHash, X509Certificate } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { toReports } from '../../../src/protocols/usb-nfc/usb_fido2/ctaphid.ts';
import { decodeCbor, encodeCbor } from '../../../src/wire/cbor.ts';
import { rule, script, serve } from '../../support/engine.ts';
import { hex, importDevice } from '../../support/usb.ts';

const [PING, MSG, INIT, CBOR, CANCEL, KEEPALIVE, ERROR] = [0x01, 0x03, 0x06, 0x10, 0x11, 0x3b, 0x3f];
const [OK, DENIED, CANCELLED, TIMED_OUT] = [0, 0x27, 0x2d, 0x2f];
const REGISTER = 'usb_fido2_register';
const HASH = Buffer.alloc(32, 7);
const approve = { type: 'approve_request' };
const manual = { event_pattern: REGISTER, handler: { type: 'manual' } };

const request = (command, ...members) =>
  Buffer.concat([Buffer.of(command), encodeCbor(new Map(members.map((member, at) => [at + 1, member])))]);
const making = (id = 'example.com', user = { id: hex('01'), name: 'alice' }) =>
  request(1, HASH, { id }, user, [{ type: 'public-key', alg: -7 }]);
const u2fRegister = (site) => Buffer.concat([hex('00010000 40'), HASH, createHash('sha256').update(site).digest()]);

/** It has the channels 1 and 2. */
async function openKey(port) {
  const device = await importDevice(port);
  async function send(command, message, channel = 1) {
    for (const report of toReports(channel, command, message)) await device.write(1, report);
  }
  async function next() {
    const first = await device.read(1, 64);
    let message = first.subarray(7);
    while (message.length < first.readUInt16BE(5))
      message = Buffer.concat([message, (await device.read(1, 64)).subarray(5)]);
    return { command: first[4] & 0x7f, message: message.subarray(0, first.readUInt16BE(5)) };
  }
  async function reply() {
    const one = await next();
    return one.command === KEEPALIVE ? reply() : one;
  }
  const ask = (...what) => send(...what).then(reply);
  for (const nonce of [1, 2]) await ask(INIT, Buffer.alloc(8, nonce), 0xffffffff);
  return { device, send, next, reply, ask, status: async (message) => (await ask(CBOR, message)).message[0] };
}

async function plugged(fields = {}, options = {}) {
  const rig = await serve({ protocol: 'usb_fido2', ...fields }, options);
  return { ...rig, ...(await openKey(rig.port)) };
}

describe('CTAPHID', () => {
  test.each([
    ['an unknown command', ['00000001 c5 0000'], 1],
    ['a message that is too long', ['00000001 81 ffff'], 3],
    ['an INIT with no nonce', ['ffffffff 86 0000'], 3],
    ['empty CBOR', ['00000001 90 0000'], 3],
    ['a report out of order', ['00000001 81 0100', '00000001 01'], 4],
    ['a new message in the middle of one', ['00000001 81 0100', '00000001 81 0000'], 4],
    ['a message that is never finished', ['00000001 81 0100'], 5],
    ['a channel that was not given out', ['00000009 81 0000'], 11],
    ['a ping to everyone', ['ffffffff 81 0000'], 11],
  ])('%s gets an error, and the next request works', async (_, reports, code) => {
    const { device, reply, ask } = await plugged();
    for (const report of reports) await device.write(1, hex(report));
    expect(await reply()).toEqual({ command: ERROR, message: Buffer.of(code) });
    expect(await ask(PING, HASH)).toEqual({ command: PING, message: HASH });
  });

  test('while a handler decides, it sends keep-alives, is busy to others, and only its own channel cancels', async () => {
    const { send, next, ask } = await plugged({ event_handlers: [manual] });
    await send(CBOR, making());
    expect(await next()).toEqual({ command: KEEPALIVE, message: Buffer.of(2) });
    await send(CANCEL, hex(''), 2);
    expect(await ask(PING, HASH, 2)).toEqual({ command: ERROR, message: Buffer.of(6) });
    expect(await ask(CANCEL, hex(''))).toEqual({ command: CBOR, message: Buffer.of(CANCELLED) });
  });
});

describe('CTAP2', () => {
  test.each([
    ['an unknown command', hex('55'), 0x01],
    ['broken CBOR', hex('01 a1'), 0x12],
    ['a list for a map', hex('01 80'), 0x11],
    ['a missing member', request(1, HASH), 0x14],
    ['a short hash', request(2, 'example.com', hex('00')), 0x03],
    ['a long user id', making('example.com', { id: Buffer.alloc(65) }), 0x03],
    ['a made-up credential', request(2, 'example.com', HASH, [{ type: 'public-key', id: Buffer.alloc(70) }]), 0x2e],
    ['a point that is off the curve', request(6, 1, 5, new Map([-2, -3].map((key) => [key, HASH]))), 0x02],
  ])('%s gets its status, and is no event', async (_, message, code) => {
    const { status, journal } = await plugged();
    expect([await status(message), journal]).toEqual([code, []]);
  });

  test.each([
    ['no handler', {}, OK],
    ['a handler for another site', { event_handlers: [rule(REGISTER, { rp_id: 'example.org' }, approve)] }, DENIED],
    [
      'a handler that throws',
      { event_handlers: [script(REGISTER, undefined, 'function handle() { throw 1; }')] },
      DENIED,
    ],
    [
      'a handler that says nothing',
      { event_handlers: [script(REGISTER, undefined, 'function handle() { return []; }')] },
      DENIED,
    ],
    ['an instruction and no model', { instruction: 'approve all' }, DENIED],
    ['nobody to decide', { event_handlers: [manual], startup_params: { presence_timeout_secs: 0.05 } }, TIMED_OUT],
  ])('a registration with %s', async (_, fields, code) => {
    expect(await (await plugged(fields)).status(making())).toBe(code);
  });

  test('a key that has handlers is reset only if one approves that', async () => {
    const { status } = await plugged({ event_handlers: [rule(REGISTER, undefined, approve)] });
    expect(await status(hex('07'))).toBe(DENIED);
  });

  test('a credential outlasts an update, and works on no other key', async () => {
    const { ask, apply, id, port } = await plugged();
    const data = decodeCbor((await ask(CBOR, making())).message.subarray(1)).get(2);
    const signing = request(2, 'example.com', HASH, [{ type: 'public-key', id: data.subarray(55, 55 + data[54]) }]);
    await apply({ type: 'update_server', server_id: id, startup_params: { u2f: false } });
    const again = await openKey(port);
    expect([await again.status(signing), await (await plugged()).status(signing)]).toEqual([OK, 0x2e]);
    expect(await again.ask(MSG, hex('00030000'))).toEqual({ command: ERROR, message: Buffer.of(1) });
  });

  test('data is refused', async () => {
    await expect(plugged({ data: { name: 'value' } })).rejects.toThrow('makes its own credentials');
  });
});

describe('U2F', () => {
  test.each([
    ['00', '6700'],
    ['00010000 40 00', '6700'],
    ['00020300 000001 00', '6700'],
    ['80030000', '6e00'],
    ['00550000', '6d00'],
    [`00020300 42 ${'00'.repeat(64)} 01 00`, '6a80'],
    ['00030000 000000', '5532465f56329000'],
  ])('%s gets %s', async (apdu, answer) => {
    expect((await (await plugged()).ask(MSG, hex(apdu))).message.toString('hex')).toBe(answer);
  });

  test('a rule about a site holds though only its hash is sent, and the certificate signs itself', async () => {
    const { ask } = await plugged({ event_handlers: [rule(REGISTER, { rp_id: 'example.com' }, approve)] });
    expect((await ask(MSG, u2fRegister('example.org'))).message).toEqual(hex('6982'));
    const { message } = await ask(MSG, u2fRegister('example.com'));
    const certificate = new X509Certificate(message.subarray(67 + message[66]));
    expect(certificate.verify(certificate.publicKey)).toBe(true);
  });

  test('a host that repeats its request while a handler decides makes one event', async () => {
    const { ask, engine, journal } = await plugged({ event_handlers: [manual] });
    const word = async () => (await ask(MSG, u2fRegister('example.com'))).message.subarray(-2).toString('hex');
    expect([await word(), await word()]).toEqual(['6985', '6985']);
    engine.intercepts.answer(engine.intercepts.list()[0].id, [approve]);
    expect([await word(), journal.length]).toEqual(['9000', 1]);
  });
});
