import { z } from 'zod';
import { lowerCase, refuseRequest, SAMPLE_HASH, sendPeers } from '../../../kit/torrent/fields.ts';
import { action, hidden, request } from '../../../kit/vocabulary.ts';

const who = { peer_ip: z.string(), node_id: hidden(z.string()) };
const someone = { peer_ip: '192.0.2.2', node_id: 'b'.repeat(40) };
const hex = z.string().describe('40 hex digits.');
const answers = {
  answer_query: action({ about: 'Answer truly, with what this node knows.' }),
  refuse_request: refuseRequest,
  ignore_query: action({ about: 'Send nothing.', effect: 'silent' }),
};
const aboutTorrent = { one: true, keys: ['peer_ip', 'info_hash'], normalize: { info_hash: lowerCase } } as const;

export const events = {
  dht_get_peers_query: request({
    ...aboutTorrent,
    about: 'A node asks for the peers of a torrent.',
    fields: { info_hash: hex, ...who },
    example: { info_hash: SAMPLE_HASH, ...someone },
    answers: { send_peers: sendPeers, ...answers },
  }),
  dht_announce_peer_query: request({
    ...aboutTorrent,
    about: 'A node with a valid token says that it has a torrent. Answering stores it as a peer.',
    fields: { info_hash: hex, port: z.int(), ...who },
    example: { info_hash: SAMPLE_HASH, port: 6881, ...someone },
    answers,
  }),
  dht_find_node_query: request({
    about: 'A node asks for the nodes that are nearest to an id.',
    fields: { target: hex, ...who },
    example: { target: SAMPLE_HASH, ...someone },
    answers,
    one: true,
    keys: ['peer_ip'],
  }),
  dht_ping_query: request({
    about: 'A node asks whether this one is alive.',
    fields: who,
    example: someone,
    answers,
    one: true,
    keys: ['peer_ip'],
  }),
};
