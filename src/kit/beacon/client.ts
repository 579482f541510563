import { z } from 'zod';
import type { Fields } from '../../base/json.ts';
import { oneLine } from '../../base/text.ts';
import { openFrames } from '../../transport/raw.ts';
import type { Frame } from '../../wire/packets.ts';
import { type ClientDefinition, defineClient, heard, type Link } from '../client.ts';
import { attached } from '../link-client.ts';
import { Expected, listenerFor, unaskedReports } from '../packet-client.ts';
import { action } from '../vocabulary.ts';
import { type Beacon, carries } from './beacon.ts';
import { MAX_NEIGHBORS, Neighbors } from './neighbors.ts';
import { lostFields } from './server.ts';

/** It only listens, so nobody on the link learns of it. */
export function beaconClient(beacon: Beacon): ClientDefinition {
  const { name, frameType, group } = beacon;
  const { fields, example, show } = beacon.neighbor;
  const line = (neighbor: Fields): string => `${oneLine(show(neighbor))}\n`;
  return defineClient({
    onInterface: 'only',
    replySecs: beacon.intervalSecs.usual + 5,
    hearsUnasked: true,
    events: {
      [`${name}_connected`]: attached,
      [`${name}_neighbor_found`]: heard({
        about: 'A neighbour is new, or says something else than before.',
        fields,
        example,
      }),
      [`${name}_neighbor_lost`]: heard({
        about: 'A neighbour has left, or its time has run out.',
        fields: { ...fields, ...lostFields },
        example: { ...example, reason: 'expired' },
      }),
    },
    actions: {
      wait_for_neighbors: action({
        about: 'Wait until so many neighbours are known. Each is printed when it is first heard.',
        fields: { count: z.int().min(1).max(MAX_NEIGHBORS).optional().describe('The default is 1.') },
        listens: true,
      }),
    },
    async connect(link: Link) {
      const report = unaskedReports(link);
      const counts = new Expected<number>(link);
      const neighbors = new Neighbors(link, (neighbor, reason) =>
        report(`${name}_neighbor_lost`, { ...neighbor, reason }, `Lost ${line(neighbor)}`),
      );
      const listener = listenerFor(link, (frame: Frame) => {
        const sighting = carries(beacon, frame) ? beacon.read(frame) : undefined;
        const news = sighting && neighbors.note(sighting);
        if (news) report(`${name}_neighbor_found`, news, line(news));
        counts.offer(neighbors.all.length);
      });
      const socket = await openFrames(link.target, { types: [frameType], groups: [group] }, listener);
      void link.report(`${name}_connected`, { interface: socket.interface.name });
      return {
        async perform({ count = 1 }) {
          const secs = link.params.reply_timeout_secs;
          if (neighbors.all.length >= count || (await counts.next((known) => known >= count, { ms: secs * 1000 })))
            return;
          if (!link.signal.aborted) link.warn(`heard ${neighbors.all.length} of ${count} neighbours in ${secs} s`);
        },
        close: socket.stop,
      };
    },
  });
}
