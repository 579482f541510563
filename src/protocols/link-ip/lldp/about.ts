import { type About, rule } from '../../../kit/about.ts';
import { BEACON_NOTE } from '../../../kit/beacon/texts.ts';

const type = 'send_lldp_advertisement';

export default {
  summary: 'LLDP: tells its neighbours on a link who it is, and lists them',
  keywords: ['link layer discovery'],
  supports: [
    'chassis and port ids, names, descriptions, capabilities, a management address and the port VLAN',
    'a quick advertisement for a new neighbour',
    'a farewell when it stops',
  ],
  lacks: ['LLDP-MED and the other extensions, which are skipped', 'the groups other than "nearest bridge"'],
  notes: [`${BEACON_NOTE} With no handler the server advertises its MAC address and its interface's name.`],
  peers: { server: ['lldpd'], client: ['lldpd'] },
  examples: [
    {
      server: {
        sentence: 'LLDP: be the switch "alpha" on port "beta", managed at 192.0.2.77',
        event_handlers: [
          rule('lldp_started', undefined, {
            type,
            system_name: 'alpha',
            port_id: 'beta',
            management_address: '192.0.2.77',
            capabilities: ['bridge'],
          }),
        ],
      },
      client: { sentence: 'show the first neighbour', steps: [{ type: 'wait_for_neighbors', count: 1 }] },
      prints: 'alpha, port beta, 192.0.2.77\n',
    },
    {
      server: { sentence: 'LLDP: pretend to be some old office printer' },
      client: { sentence: 'wait for 2 neighbours', steps: [{ type: 'wait_for_neighbors', count: 2 }] },
    },
  ],
} satisfies About;
