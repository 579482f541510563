import type { Fields } from '../../base/json.ts';
import { type Example, rule } from '../about.ts';

export const TUNNEL_NOTE =
  'It is for testing and observation, not for protecting real traffic. Packets end in the process, as [events](../services/tunnels.md): no TUN device is attached, and nothing is forwarded.';

/** `network` is the first three numbers of the protocol's inner addresses. With `admitsAll`, the model is asked only about packets. */
export function tunnelExamples(name: string, network: string, admitsAll?: Fields): Example[] {
  const [server, lost] = [`${network}.1`, `${network}.77`];
  const ping = { sentence: `ping ${server} through ${name}`, steps: [{ type: 'send_ping', destination_ip: server }] };
  return [
    {
      server: {
        sentence: `${name} server that answers pings to ${server} and drops pings to ${lost}`,
        event_handlers: [
          rule('tunnel_ping', { destination_ip: server }, { type: 'send_ping_reply' }),
          rule('tunnel_ping', { destination_ip: lost }, { type: 'drop_packet' }),
        ],
      },
      client: ping,
      prints: `Reply from ${server}: seq=1`,
    },
    {
      server: {
        sentence: `${name} server where UDP to port 7000 in the tunnel gets "some text"`,
        event_handlers: [
          rule('tunnel_udp_received', { destination_port: 7000 }, { type: 'send_udp_reply', data: 'some text' }),
        ],
      },
      client: {
        sentence: `send "hello" to UDP port 7000 through ${name}`,
        steps: [{ type: 'send_udp', destination_port: 7000, data: 'hello' }],
      },
      prints: 'some text',
    },
    {
      server: {
        sentence: `${name} server that acts like a moody network`,
        ...(admitsAll && { startup_params: admitsAll }),
      },
      client: ping,
    },
  ];
}
