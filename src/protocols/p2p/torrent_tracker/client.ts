import { z } from 'zod';
import { plural } from '../../../base/text.ts';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { eachAlone } from '../../../kit/one-exchange.ts';
import { clientTlsParams } from '../../../kit/tls-params.ts';
import { hashField, newPeerId, portField, SAMPLE_HASH } from '../../../kit/torrent/fields.ts';
import {
  ANNOUNCE_EVENTS,
  announceTo,
  scrapeFrom,
  TRACKER_PORT,
  TrackerRefusal,
} from '../../../kit/torrent/tracker-client.ts';
import { action, hidden, said } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';

const amount = z.int().min(0).default(0);
const counts = { info_hash: z.string(), seeders: z.int(), leechers: z.int() };
const sample = { info_hash: SAMPLE_HASH, seeders: 1, leechers: 0 };

const sizeOf = ({ seeders, leechers }: { seeders: number; leechers: number }): string =>
  `${plural(seeders, 'seeder')}, ${plural(leechers, 'leecher')}`;

export default defineClient({
  port: TRACKER_PORT,
  replySecs: 15,
  params: {
    transport: said(
      z.enum(['http', 'udp']).optional().describe('Without it, UDP for a udp:// address and else HTTP.'),
      /\b(?:over|via|using)\s+(udp)\b/i,
      () => 'udp',
    ),
    ...clientTlsParams,
  },
  events: {
    tracker_connected: connected,
    tracker_announce_response: heard({
      about: 'The tracker answered an announce.',
      fields: { ...counts, interval: z.int(), peers: z.array(z.string()) },
      example: { ...sample, interval: 120, peers: ['192.0.2.1:6881'] },
    }),
    tracker_scrape_response: heard({
      about: 'The tracker answered a scrape.',
      fields: { ...counts, completed: z.int() },
      example: { ...sample, completed: 0 },
    }),
    tracker_refused: heard({
      about: 'The tracker refused.',
      fields: { info_hash: z.string(), reason: z.string() },
      example: { info_hash: SAMPLE_HASH, reason: 'Not allowed' },
    }),
  },
  actions: {
    tracker_announce: action({
      about: "Join a torrent's swarm, and get its peers.",
      fields: {
        info_hash: hashField,
        port: portField.default(6881),
        event: z.enum(ANNOUNCE_EVENTS).default('started'),
        left: amount.describe('Bytes that are still lacking. 0 is a seeder.'),
        uploaded: hidden(amount),
        downloaded: hidden(amount),
      },
    }),
    tracker_scrape: action({ about: "Ask how large a torrent's swarm is.", fields: { info_hash: hashField } }),
  },
  connect(link) {
    const { target, params, signal, warn } = link;
    const caller = { target: params.transport === 'udp' ? { ...target, scheme: 'udp' } : target, params, signal, warn };
    if (params.transport === 'http' && target.scheme === 'udp') caller.target = { ...target, scheme: 'http' };
    const peerId = newPeerId();
    return eachAlone(link, 'tracker_connected', async (step) => {
      const { info_hash } = step;
      try {
        if (step.type === 'tracker_scrape') {
          const found = await scrapeFrom(caller, info_hash);
          const printed = `${sizeOf(found)}, ${found.completed} completed\n`;
          return await link.report('tracker_scrape_response', { info_hash, ...found }, printed);
        }
        const { port, event, left, uploaded, downloaded } = step;
        const swarm = await announceTo(caller, {
          infoHash: info_hash,
          peerId,
          port,
          event,
          left,
          uploaded,
          downloaded,
        });
        const peers = swarm.peers.map(formatAddress);
        await link.report(
          'tracker_announce_response',
          { info_hash, ...swarm, peers },
          `${[sizeOf(swarm), ...peers].join('\n')}\n`,
        );
      } catch (error) {
        if (!(error instanceof TrackerRefusal)) throw error;
        await link.report('tracker_refused', { info_hash, reason: error.message }, `Refused: ${error.message}\n`);
      }
    });
  },
});
