import { type About, rule } from '../../../kit/about.ts';
import { BEACON_NOTE } from '../../../kit/beacon/texts.ts';

export default {
  summary: "CDP: tells its neighbours who it is in Cisco's way, and lists them",
  keywords: ['cisco discovery'],
  supports: [
    'sending version 2, and reading versions 1 and 2',
    'device, port, platform, software, capabilities, an address, the native VLAN, the VTP domain and duplex',
    'a farewell when it stops',
  ],
  lacks: ['power negotiation, the voice VLAN and the other fields, which are skipped'],
  notes: [`${BEACON_NOTE} With no handler the server advertises its MAC address and its interface's name.`],
  peers: { server: ['lldpd'], client: ['lldpd'] },
  examples: [
    {
      server: {
        sentence: 'CDP: be the switch "alpha", a "gamma", on port "beta"',
        event_handlers: [
          rule('cdp_started', undefined, {
            type: 'send_cdp_advertisement',
            device_id: 'alpha',
            platform: 'gamma',
            port_id: 'beta',
            capabilities: ['switch'],
          }),
        ],
      },
      client: { sentence: 'show the first neighbour', steps: [{ type: 'wait_for_neighbors', count: 1 }] },
      prints: 'alpha, port beta, gamma\n',
    },
    {
      server: { sentence: 'CDP: pretend to be some old campus router' },
      client: { sentence: 'wait for 2 neighbours', steps: [{ type: 'wait_for_neighbors', count: 2 }] },
    },
  ],
} satisfies About;
