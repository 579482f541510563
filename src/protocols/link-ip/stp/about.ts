import { type About, rule } from '../../../kit/about.ts';
import { BEACON_NOTE } from '../../../kit/beacon/texts.ts';

const type = 'send_stp_advertisement';
const client = { sentence: 'show who the root is', steps: [{ type: 'wait_for_neighbors', count: 1 }] };

export default {
  summary: 'Spanning tree: a bridge with one port, which can claim to be the root',
  keywords: ['spanning tree', 'bpdu', 'bpdus'],
  supports: [
    'configuration BPDUs of STP and RSTP, and the RSTP part of MSTP',
    'falling silent while a better bridge speaks',
    'acknowledging a change of topology',
  ],
  lacks: ['forwarding frames', "RSTP's proposals and agreements", 'per-VLAN trees'],
  notes: [
    `${BEACON_NOTE} With no handler the server has the priority 61440, so it does not displace a root.`,
    'A new root makes real switches block their ports for a while, and a port with BPDU guard shuts down. Use a link of your own.',
  ],
  peers: { server: ['the Linux bridge'], client: ['the Linux bridge'] },
  examples: [
    {
      server: {
        sentence: 'STP: become the root bridge',
        event_handlers: [rule('stp_started', undefined, { type, priority: 0 })],
      },
      client,
      prints: 'bridge 0000.',
    },
    {
      server: {
        sentence: 'Spanning tree: a rapid bridge with priority 8192',
        event_handlers: [rule('stp_started', undefined, { type, priority: 8192, rapid: true })],
      },
      client,
      prints: 'bridge 2000.',
    },
    { server: { sentence: 'STP: pretend to be some ordinary access switch' }, client },
  ],
} satisfies About;
