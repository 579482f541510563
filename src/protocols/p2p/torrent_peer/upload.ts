// One connection to the seeder.
import { z } from 'zod';
import type { Peer } from '../../../kit/peer.ts';
import { describePeerId } from '../../../kit/torrent/fields.ts';
import { action, hidden, request } from '../../../kit/vocabulary.ts';
import type { Connection } from '../../../transport/connection.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { HASH_BYTES, sizeOfPiece } from './metainfo.ts';
import type { Seeded } from './seeded.ts';
import {
  BLOCK_BYTES,
  GREETING,
  METADATA,
  METADATA_DATA,
  METADATA_REJECT,
  METADATA_REQUEST,
  metadataIdIn,
  readExtended,
  readHandshake,
  readMessage,
  send,
  sendExtended,
  sendHandshake,
} from './wire.ts';

const MAX_BLOCK_BYTES = 128 * 1024;

const who = {
  peer_ip: z.string(),
  client: z.string().describe('The start of its peer id, which names its program.'),
  peer_id: hidden(z.string().describe('In hex.')),
  info_hash: hidden(z.string()),
};
const someone = { peer_ip: '192.0.2.2', client: '-XX0001-', peer_id: 'b'.repeat(40), info_hash: 'a'.repeat(40) };
const answers = {
  allow_peer: action({ about: 'Let it have what it asks for.' }),
  refuse_peer: action({ about: 'Close the connection.', effect: 'closed' }),
};

export const events = {
  peer_piece_request: request({
    about: 'An admitted peer starts to download a piece.',
    fields: { piece: z.int().describe('From 0.'), ...who },
    example: { piece: 0, ...someone },
    answers: { ...answers, send_corrupt_piece: action({ about: 'Send wrong bytes, to test its check of hashes.' }) },
    one: true,
    keys: ['peer_ip', 'piece', 'client'],
  }),
  peer_handshake: request({
    about: 'A peer connects, and asks for the torrent that is seeded.',
    fields: who,
    example: someone,
    answers,
    one: true,
    keys: ['peer_ip', 'client'],
  }),
};

export interface Seeding {
  /** An update of the data replaces it. */
  torrent: Seeded;
  peerId: Buffer;
  uploaded: number;
}

const allow = (): [{ type: 'allow_peer' }] => [{ type: 'allow_peer' }];

function everyPiece({ hashes }: Seeded): Buffer {
  const count = hashes.length / HASH_BYTES;
  return Buffer.from(
    Array.from({ length: Math.ceil(count / 8) }, (_, at) => (0xff00 >> Math.min(8, count - at * 8)) & 0xff),
  );
}

function sendMetadata(stream: Connection, id: number, { metadata }: Seeded, piece: number): void {
  const data = metadata.subarray(piece * BLOCK_BYTES, (piece + 1) * BLOCK_BYTES);
  if (data.length === 0) sendExtended(stream, id, { msg_type: METADATA_REJECT, piece });
  else sendExtended(stream, id, { msg_type: METADATA_DATA, piece, total_size: metadata.length }, data);
}

export async function upload(peer: Peer<typeof events, unknown>, stream: Connection, seeding: Seeding): Promise<void> {
  const hello = await readHandshake(stream);
  if (!hello) return;
  const { torrent } = seeding;
  if (hello.infoHash !== torrent.infoHash)
    throw new PeerFault(`it asks for the torrent ${hello.infoHash}, which is not seeded`);
  const fields = { peer_ip: peer.remote.host, ...describePeerId(hello.peerId), info_hash: hello.infoHash };
  const admission = await peer.ask('peer_handshake', fields, { store: allow });
  if (!admission.ok || admission.actions[0]?.type !== 'allow_peer') return;
  sendHandshake(stream, torrent.infoHash, seeding.peerId);
  send(stream, { type: 'bitfield', value: everyPiece(torrent) });
  if (hello.features.includes('extensions'))
    sendExtended(stream, GREETING, { m: { ut_metadata: METADATA }, metadata_size: torrent.metadata.length });

  // A model that has admitted a peer is not asked again for each piece, unless a handler says so.
  const options = { store: allow, remembered: () => (peer.isHandled('peer_piece_request') ? undefined : allow()) };
  const verdicts = new Map<number, string | undefined>();
  let metadataId: number | undefined;
  for (let heard = await readMessage(stream); heard; heard = await readMessage(stream)) {
    if (heard.type === 'interested') send(stream, { type: 'unchoke', value: {} });
    else if (heard.type === 'extended' && heard.value.id <= METADATA) {
      const { head } = readExtended(heard.value.payload);
      if (heard.value.id === GREETING) metadataId = metadataIdIn(head) ?? metadataId;
      else if (metadataId && head.count('msg_type') === METADATA_REQUEST)
        sendMetadata(stream, metadataId, torrent, head.count('piece') ?? 0);
    } else if (heard.type === 'request') {
      const { piece, begin, length } = heard.value;
      if (length === 0 || length > MAX_BLOCK_BYTES || begin + length > sizeOfPiece(torrent, piece))
        throw new PeerFault('it asks for a block that is too large, or outside the torrent');
      if (begin === 0 || !verdicts.has(piece)) {
        const answer = await peer.ask('peer_piece_request', { piece, ...fields }, options);
        verdicts.set(piece, answer.ok ? answer.actions[0]?.type : undefined);
      }
      const verdict = verdicts.get(piece);
      if (seeding.torrent !== torrent || (verdict !== 'allow_peer' && verdict !== 'send_corrupt_piece')) return;
      const block = torrent.read(piece * torrent.pieceBytes + begin, length);
      const data = verdict === 'allow_peer' ? block : Buffer.from(block.map((byte) => ~byte));
      send(stream, { type: 'piece', value: { piece, begin, data } });
      seeding.uploaded += length;
    }
    await stream.drained();
  }
}
