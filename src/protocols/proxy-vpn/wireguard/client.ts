import { existsSync } from 'node:fs';
import { z } from 'zod';
import { ipField } from '../../../kit/address-fields.ts';
import { connected, defineClient } from '../../../kit/client.ts';
import { Expected, listenerFor } from '../../../kit/packet-client.ts';
import { every } from '../../../kit/station.ts';
import { handshakeSecs, InnerHost, pingFourTimes, tunnelReplies, tunnelSteps } from '../../../kit/tunnel/client.ts';
import { readInner } from '../../../kit/tunnel/packets.ts';
import { said } from '../../../kit/vocabulary.ts';
import { type Address, formatAddress } from '../../../transport/address.ts';
import { connectUdp } from '../../../transport/udp.ts';
import { isWithin, parsePrefix } from '../../../wire/addresses.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { Device, TICK_MS } from './device.ts';
import { keyAfter, keyBytes, keyField, localKeyPath, localKeys } from './keys.ts';
import { keyPair } from './primitives.ts';
import { Tunnel } from './tunnel.ts';
import { allowedIps, CLIENT_IP, CLIENT_IP6, deviceParams, privateKeyParam, SERVER_IP } from './vocabulary.ts';

async function localServerKey(): Promise<Buffer> {
  if (!existsSync(localKeyPath())) throw new Error("it needs the server's key in server_public_key");
  return (await localKeys()).publicKey;
}

export default defineClient({
  port: 51_820,
  replySecs: 5,
  params: {
    server_public_key: said(
      keyField.optional().describe('The default is that of a server on this machine that was given no private_key.'),
      keyAfter("(?:public|server(?:'s)?)[ _]key"),
    ),
    private_key: privateKeyParam('The default is a new one.'),
    addresses: z.array(ipField).min(1).max(16).default([CLIENT_IP, CLIENT_IP6]).describe('Ours, inside the tunnel.'),
    server_ip: ipField.default(SERVER_IP).describe("The server's address inside the tunnel."),
    allowed_ips: allowedIps.describe('The inner addresses that the server may send from. The default is any.'),
    persistent_keepalive_secs: z.number().min(1).max(65_535).optional().describe('Send a keep-alive this often.'),
    ...deviceParams,
  },
  events: { wireguard_connected: connected, ...tunnelReplies },
  actions: tunnelSteps,
  obviousStep: pingFourTimes,
  async connect(link) {
    const { params } = link;
    const serverKey = keyBytes(params.server_public_key) ?? (await localServerKey());
    const device = new Device(
      keyPair(keyBytes(params.private_key)),
      params,
      (name) => name === serverKey.toString('base64'),
    );
    const tunnel = new Tunnel(device, serverKey);
    const send = (packet: Buffer): void => tunnel.send(packet);
    const host = new InnerHost(link, { addresses: params.addresses, gateway: params.server_ip, send });
    const allowed = params.allowed_ips?.flatMap((text) => parsePrefix(text) ?? []);
    const outcome = new Expected<Error | 'established'>(link);

    const listener = listenerFor(link, (data: Buffer, from: Address) => {
      const heard = device.hear(data, from, tunnel.transmit);
      if (heard?.type === 'established') outcome.offer(heard.type);
      if (heard?.type === 'knock') {
        if (!heard.knock.publicKey.equals(serverKey)) throw new PeerFault('a handshake is from another key');
        tunnel.respond(heard.knock);
      }
      if (heard?.type !== 'packet') return;
      const inner = readInner(heard.packet);
      if (allowed && !allowed.some((prefix) => isWithin(inner.source, prefix)))
        throw new PeerFault(`${inner.source} is not in allowed_ips`);
      host.hear(inner);
    });
    // A server that restarts is found again by the timers.
    const trouble = (error: Error): void =>
      void (outcome.offer(error) || link.warn(`a datagram was lost: ${error.message}`));
    const socket = await connectUdp(link.target, { ...listener, trouble });
    tunnel.transmit = (packet) => socket.send(packet, link.target);
    tunnel.presharedKey = keyBytes(params.preshared_key);
    if (params.persistent_keepalive_secs) tunnel.persistentMs = params.persistent_keepalive_secs * 1000;
    const ticks = every(link, TICK_MS, () => tunnel.tick());
    const close = (): Promise<void> => {
      ticks.stop();
      return socket.stop();
    };
    try {
      tunnel.initiate();
      const secs = handshakeSecs(params);
      const result = await outcome.next(() => true, { ms: secs * 1000 });
      if (result instanceof Error) throw result;
      if (!result)
        throw new Error(
          `no handshake in ${secs} s. Check server_public_key and preshared_key, and that the server admits ${device.keys.publicKey.toString('base64')}`,
        );
    } catch (error) {
      await close();
      throw error;
    }
    void link.report('wireguard_connected', { remote_addr: formatAddress(link.target) });
    return { perform: (step) => host.perform(step), close };
  },
});
