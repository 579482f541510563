import { after, type MaybeAsync } from '../../base/maybe-async.ts';
import { bytesOf, describeBytes } from '../bytes.ts';
import type { Peer } from '../peer.ts';
import { buildInner, type Inner, isForGroup } from './packets.ts';
import type { tunnelEvents } from './vocabulary.ts';

/** Makes an event of a packet from `name`'s tunnel. A reply goes back through `send`, and nothing goes anywhere else. */
export function answerInner(
  peer: Pick<Peer<typeof tunnelEvents>, 'ask'>,
  name: string,
  inner: Inner,
  send: (packet: Buffer) => void,
): MaybeAsync<void> {
  const ends = { destination_ip: inner.destination, source_ip: inner.source, peer: name };
  const back = { source: inner.destination, destination: inner.source };
  if (inner.kind === 'ping' && !isForGroup(inner)) {
    const fields = { ...ends, sequence: inner.sequence, size: inner.data.length };
    return after(peer.ask('tunnel_ping', fields, { store: () => [{ type: 'send_ping_reply' }] }), (answer) => {
      if (answer.ok && answer.actions[0]?.type === 'send_ping_reply')
        send(buildInner({ ...inner, ...back, kind: 'pong' }));
    });
  }
  if (inner.kind === 'udp' && !isForGroup(inner)) {
    const { from, to, data } = inner;
    const fields = () => ({ ...ends, destination_port: to, source_port: from, ...describeBytes(data) });
    const store = () => [{ type: 'drop_packet' } as const];
    return after(peer.ask('tunnel_udp_received', fields, { store, bytes: 2 * data.length }), (answer) => {
      const [step] = answer.ok ? answer.actions : [];
      if (step?.type === 'send_udp_reply')
        send(buildInner({ ...back, kind: 'udp', from: to, to: from, data: bytesOf(step) }));
    });
  }
  const echoes = inner.source.includes(':') ? 'icmpv6' : 'icmp';
  const fields = {
    ...ends,
    protocol: inner.kind === 'other' ? inner.protocol : inner.kind === 'udp' ? 'udp' : echoes,
    size: inner.kind === 'other' ? inner.size : inner.data.length,
    ...('to' in inner && { destination_port: inner.to }),
  };
  return after(peer.ask('tunnel_packet_received', fields), () => {});
}
