import { z } from 'zod';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { DHT_PORT, hashField, portField, SAMPLE_HASH } from '../../../kit/torrent/fields.ts';
import {
  type DhtNode,
  DhtRefusal,
  type Krpc,
  nearest,
  openKrpc,
  type Reply,
  resolveNode,
} from '../../../kit/torrent/krpc.ts';
import { type ActionOf, action } from '../../../kit/vocabulary.ts';
import { type Address, formatAddress } from '../../../transport/address.ts';

const actions = {
  dht_get_peers: action({ about: 'Ask for the peers of a torrent.', fields: { info_hash: hashField } }),
  dht_announce_peer: action({
    about: 'Say that this host has a torrent at a port.',
    fields: { info_hash: hashField, port: portField.default(6881) },
  }),
  dht_find_node: action({ about: 'Ask for the nodes that are nearest to an id.', fields: { target: hashField } }),
  dht_ping: action({ about: "Ask for the node's id." }),
};

const described = (node: DhtNode): string => `${node.id} ${formatAddress(node)}`;

async function run(
  krpc: Krpc,
  node: Address,
  step: ActionOf<typeof actions>,
): Promise<{ nodes: DhtNode[]; peers?: string[]; lines: string[] }> {
  if (step.type === 'dht_ping') {
    const reply = await krpc.query(node, 'ping', {});
    return { nodes: [reply], lines: [described(reply)] };
  }
  if (step.type === 'dht_announce_peer') {
    const nodes = await krpc.announce(node, step.info_hash, step.port);
    return { nodes, lines: nodes.map((one) => `Announced to ${formatAddress(one)}`) };
  }
  const near = (replies: Reply[], target: string): DhtNode[] =>
    nearest([...new Map(replies.flatMap(({ nodes }) => nodes).map((one) => [described(one), one])).values()], target);
  if (step.type === 'dht_find_node') {
    const nodes = near(await krpc.lookUp(node, 'find_node', step.target), step.target);
    return { nodes, lines: nodes.length > 0 ? nodes.map(described) : ['No nodes'] };
  }
  const replies = await krpc.lookUp(node, 'get_peers', step.info_hash);
  const peers = [...new Set(replies.flatMap((reply) => reply.peers.map(formatAddress)))];
  return { nodes: near(replies, step.info_hash), peers, lines: peers.length > 0 ? peers : ['No peers'] };
}

export default defineClient({
  port: DHT_PORT,
  replySecs: 10,
  events: {
    dht_connected: connected,
    dht_response: heard({
      about: 'The node has answered an action.',
      fields: {
        query: z.string().describe("The action's type."),
        nodes: z
          .array(z.object({ id: z.string(), address: z.string() }))
          .describe('The nearest that were named, or those that took a ping or an announcement.'),
        peers: z.array(z.string()),
        error: z.string().optional().describe('Why the node refused, if it did.'),
      },
      example: {
        query: 'dht_get_peers',
        nodes: [{ id: SAMPLE_HASH, address: '192.0.2.2:6881' }],
        peers: ['192.0.2.1:6881'],
      },
      keys: ['query'],
    }),
  },
  actions,
  obviousStep: () => ({ type: 'dht_ping' }),
  async connect(link) {
    const node = await resolveNode(link.target);
    const { krpc, close } = await openKrpc(link, node, link.params.reply_timeout_secs * 1000);
    void link.report('dht_connected', { remote_addr: formatAddress(link.target) });
    return {
      close,
      async perform(step) {
        try {
          const { nodes, peers = [], lines } = await run(krpc, node, step);
          const listed = nodes.map((one) => ({ id: one.id, address: formatAddress(one) }));
          await link.report('dht_response', { query: step.type, nodes: listed, peers }, `${lines.join('\n')}\n`);
        } catch (error) {
          if (!(error instanceof DhtRefusal)) throw error;
          const fields = { query: step.type, nodes: [], peers: [], error: error.message };
          await link.report('dht_response', fields, `Refused: ${error.message}\n`);
        }
      },
    };
  },
});
