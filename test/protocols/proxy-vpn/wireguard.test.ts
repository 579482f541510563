import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { seal } from '../../../src/kit/tunnel/aead.ts';
import { keyedBlake2s } from '../../../src/protocols/proxy-vpn/wireguard/blake2s.ts';
import { Device, TICK_MS } from '../../../src/protocols/proxy-vpn/wireguard/device.ts';
import { dh, hchacha, keyPair, xchacha } from '../../../src/protocols/proxy-vpn/wireguard/primitives.ts';
import { Tunnel } from '../../../src/protocols/proxy-vpn/wireguard/tunnel.ts';
import { rule, serve } from '../../support/engine.ts';
import { fakeOllama } from '../../support/fake-ollama.ts';
import { until } from '../../support/waiting.ts';
import { forged, relay } from './relay.ts';

const hex = (text) => Buffer.from(text, 'hex');
const counting = (length, from = 0) => Buffer.from(Array.from({ length }, (_, at) => from + at));

describe('published vectors', () => {
  test.for([
    [0, '48a8997da407876b3d79c0d92325ad3b89cbb754d86ab71aee047ad345fd2c49'],
    [1, '40d15fee7c328830166ac3f918650f807e7e01e177258cdc0a39b11f598066f1'],
    [64, '8975b0577fd35566d750b362b0897a26c399136df07bababbde6203ff2954ed4'],
    [255, '3fb735061abc519dfe979e54c1ee5bfad0a9d858b3315bad34bde999efd724dd'],
  ])('keyed BLAKE2s of %i bytes', ([length, digest]) => {
    expect(keyedBlake2s(counting(32), counting(length), 32).toString('hex')).toBe(digest);
  });

  test('HChaCha20 and XChaCha20-Poly1305 (draft-irtf-cfrg-xchacha, 2.2.1 and A.3.1)', () => {
    expect(hchacha(counting(32), hex('000000090000004a0000000031415927')).toString('hex')).toBe(
      '82413b4227b27bfed30e42508a877d73a0f9e4d58a74a853c12ec41326d3ecdc',
    );
    const plain =
      "Ladies and Gentlemen of the class of '99: If I could offer you only one tip for the future, sunscreen would be it.";
    const sealing = xchacha(counting(32, 0x80), counting(24, 0x40), hex('50515253c0c1c2c3c4c5c6c7'));
    expect(seal(sealing, Buffer.from(plain)).subarray(-16).toString('hex')).toBe('c0875924c1c7987947deafd8780acf49');
  });

  test('X25519 (RFC 7748, 6.1)', () => {
    const alice = keyPair(hex('77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a'));
    expect(dh(alice, hex('de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f')).toString('hex')).toBe(
      '4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742',
    );
    expect(() => dh(alice, Buffer.alloc(32))).toThrow('low order');
  });
});

describe('timers', () => {
  /** Two ends on a clock of the test's own. The log has each message's sender, type and size. */
  function pair(cookie_threshold = 250) {
    vi.useFakeTimers({ toFake: ['performance', 'Date'] });
    onTestFinished(() => void vi.useRealTimers());
    const devices = [0, 1].map(() => new Device(keyPair(), { rekey_after_secs: 120, cookie_threshold }, () => true));
    const tunnels = devices.map((device, at) => new Tunnel(device, devices[1 - at].keys.publicKey));
    const [wire, log] = [[], []];
    for (const [at, tunnel] of tunnels.entries()) tunnel.transmit = (packet) => wire.push([at, packet]);
    /** Lets time pass, and gives what was sent in it. */
    function pass(secs, isCut = false) {
      for (let ms = 0; ms <= secs * 1000; ms += TICK_MS) {
        while (wire.length > 0) {
          const [from, packet] = wire.shift();
          const kind = ['', 'initiation', 'response', 'cookie', packet.length > 32 ? 'data' : 'keepalive'][packet[0]];
          log.push(`${'ab'[from]} ${kind}`);
          const heard =
            !isCut && devices[1 - from].hear(packet, { host: '192.0.2.1', port: 1 }, tunnels[1 - from].transmit);
          if (heard?.knock) tunnels[1 - from].respond(heard.knock);
        }
        vi.advanceTimersByTime(TICK_MS);
        for (const tunnel of tunnels) tunnel.tick();
      }
      return log.splice(0).join(', ');
    }
    return { a: tunnels[0], b: tunnels[1], devices, pass };
  }
  const DATA = Buffer.from('data');

  test('keep alive, rekey, expire and forget', () => {
    const { a, b, devices, pass } = pair();
    a.send(DATA);
    expect([pass(9), pass(112)]).toEqual(['a initiation, b response, a data', 'b keepalive']);
    a.send(DATA);
    expect(pass(1)).toBe('a data, a initiation, b response, a keepalive');
    expect(pass(181)).toBe('');
    b.send(DATA);
    expect(pass(11)).toBe('b initiation, a response, b data, a keepalive');
    pass(541);
    expect(devices.map(({ indexes }) => indexes.size)).toEqual([0, 0]);
  });

  test('a peer that falls silent is tried again after 15 s, for 90 s', () => {
    const { a, pass } = pair();
    a.initiate();
    pass(1);
    a.send(DATA);
    expect([pass(14, true), pass(2, true)]).toEqual(['a data', 'a initiation']);
    expect(pass(90, true)).toMatch(/^a initiation(?:, a initiation){15,16}$/);
    expect(pass(60, true)).toBe('');
  });

  test('cookies are honoured by both ends', () => {
    const { a, pass } = pair(0);
    a.send(DATA);
    expect(pass(12)).toBe(
      'a initiation, b cookie, a initiation, b response, a cookie, a initiation, b response, a data',
    );
  });
});

const keys = [1, 2, 3]
  .map((byte) => Buffer.alloc(32, byte))
  .map((secret) => ({
    secret: secret.toString('base64'),
    key: keyPair(secret).publicKey.toString('base64'),
  }));
const ping = (rig, startup_params = {}, remote_addr = `127.0.0.1:${rig.port}`) =>
  rig.connect({ protocol: 'wireguard', remote_addr, startup_params, steps: [{ type: 'send_ping' }] });

test('replays and forgeries are dropped and counted', async () => {
  const rig = await serve({ protocol: 'wireguard' });
  const { remote_addr, sent, inject } = await relay(rig.port);
  await ping(rig, {}, remote_addr);
  const [events, written] = [rig.journal.length, rig.server.traffic.bytesWritten];
  for (const packet of [sent[0], sent.at(-1), forged(sent.at(-1))]) inject(packet);
  await until(() => rig.server.malformed === 3);
  expect([rig.journal.length, rig.server.traffic.bytesWritten]).toEqual([events, written]);
});

test('a key is admitted by peers or by a handler, and by nothing else', async () => {
  const [listed, guest, stranger] = keys;
  const rig = await serve({
    protocol: 'wireguard',
    startup_params: { peers: [{ public_key: listed.key, allowed_ips: ['10.9.0.2'] }] },
    event_handlers: [rule('wireguard_handshake', { public_key: guest.key }, { type: 'accept_peer' })],
  });
  await ping(rig, { private_key: listed.secret });
  await ping(rig, { private_key: guest.secret, addresses: ['10.9.0.3'] });
  expect(rig.printed().match(/Reply/g)).toHaveLength(2);
  await ping(rig, { private_key: guest.secret, reply_timeout_secs: 1 });
  await until(() => rig.lines.some((line) => line.includes('10.9.0.2 is not among')));
  await Promise.all(
    [{ private_key: stranger.secret }, { private_key: listed.secret, preshared_key: guest.secret }].map((given) =>
      expect(ping(rig, { ...given, reply_timeout_secs: 0.1 })).rejects.toThrow('no handshake'),
    ),
  );
});

test('keys reach no log, journal, prompt or error', async () => {
  const [ours, shared] = keys;
  const ollama = await fakeOllama(() => ({ actions: [{ type: 'send_ping_reply' }] }));
  const startup_params = { private_key: ours.secret, preshared_key: shared.secret };
  const instruction = `Answer pings. The keys are ${ours.secret} and ${shared.secret}`;
  const rig = await serve({ protocol: 'wireguard', startup_params, instruction }, { ollama });
  await ping(rig, { server_public_key: ours.key, preshared_key: shared.secret });
  const failure = await rig
    .serve({ protocol: 'wireguard', startup_params: { private_key: `${ours.secret}x` } })
    .catch(String);
  expect([failure, ollama.requests.length]).toEqual([expect.stringContaining('must be a key'), 1]);
  const seen = JSON.stringify([rig.lines, rig.journal, ollama.requests, failure]);
  for (const { secret } of [ours, shared]) expect(seen).not.toContain(secret.slice(0, 20));
});
