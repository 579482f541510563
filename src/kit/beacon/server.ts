import { z } from 'zod';
import type { Fields } from '../../base/json.ts';
import { after, type MaybeAsync } from '../../base/maybe-async.ts';
import type { FrameSocket, OutgoingFrame } from '../../transport/raw.ts';
import type { Frame } from '../../wire/packets.ts';
import { attached } from '../link-client.ts';
import { type LinkStation, overFrames } from '../over-link.ts';
import type { Peer } from '../peer.ts';
import { defineServer, type ServerDefinition } from '../server.ts';
import { every, keepAsking, later } from '../station.ts';
import { type Action, action, notice, request } from '../vocabulary.ts';
import { type Beacon, carries, frameOf } from './beacon.ts';
import { Neighbors } from './neighbors.ts';

/** Other stations can prompt us to speak, and no oftener than this. */
const PROMPT_MS = 1000;

export const lostFields = { reason: z.enum(['farewell', 'expired']) };

function station(beacon: Beacon, own: Peer, socket: FrameSocket): LinkStation<Peer, Frame, OutgoingFrame> {
  const { name } = beacon;
  const voice = { socket, intervalSecs: Number(own.params.interval_secs) };
  let said: Fields | undefined;
  let prompted: Buffer | 'advertisement' | undefined;
  let isResting = false;

  const send = (payload: Buffer | undefined): void => payload && socket.send(frameOf(beacon, payload));
  const isHeard = (): boolean => !neighbors.all.some((one) => said && beacon.yieldsTo?.(one, said, voice));
  const speak = (): void => send(said && isHeard() ? beacon.build(said, voice) : undefined);
  const withdraw = (): void => send(said && beacon.farewell?.(said, voice));
  const beat = every(own, voice.intervalSecs * 1000, speak);

  function prompt(what: NonNullable<typeof prompted>): void {
    if (!Buffer.isBuffer(prompted)) prompted = what;
    if (isResting) return;
    if (prompted === 'advertisement') speak();
    else send(prompted);
    [prompted, isResting] = [undefined, true];
    later(own, PROMPT_MS, () => {
      isResting = false;
      if (prompted) prompt(prompted);
    });
  }

  function perform({ type, ...fields }: Action): void {
    if (type === 'stay_silent') withdraw();
    said = type === 'stay_silent' ? undefined : fields;
    speak();
    beat.restart();
  }

  const tell = (peer: Peer, event: string, fields: Fields): MaybeAsync<void> =>
    after(peer.ask(`${name}_${event}`, fields), (answer) => void (answer.ok && answer.actions.forEach(perform)));
  const neighbors: Neighbors = new Neighbors(own, (neighbor, reason) =>
    tell(own, 'neighbor_lost', { ...neighbor, reason }),
  );
  const place = { interface: socket.interface.name, mac_address: socket.mac };
  const bare = (): Action[] => [{ type: `send_${name}_advertisement` }];
  keepAsking(
    own,
    () => own.ask(`${name}_started`, place, { store: bare }),
    (actions) => perform(actions?.[0] ?? { type: 'stay_silent' }),
  );
  own.onPush(perform);
  own.onStop(withdraw);
  return {
    wants: (frame) => carries(beacon, frame),
    hear(peer, frame) {
      const sighting = beacon.read(frame);
      const news = sighting && neighbors.note(sighting);
      const reply = said && isHeard() ? beacon.reply?.(frame, said, voice) : undefined;
      // A newcomer should not have to wait a whole interval to learn of us.
      if (reply || news) prompt(reply ?? 'advertisement');
      return news && tell(peer, 'neighbor_found', news);
    },
  };
}

export function beaconServer(beacon: Beacon): ServerDefinition {
  const { name, advertisement, neighbor, intervalSecs } = beacon;
  const { fields, example } = neighbor;
  const pushes = {
    [`send_${name}_advertisement`]: action(advertisement),
    stay_silent: action({ about: 'Advertise nothing, and only listen.', effect: 'silent' }),
  };
  return defineServer({
    onInterface: 'only',
    takesMac: true,
    params: {
      interval_secs: z
        .int()
        .min(1)
        .max(intervalSecs.most)
        .default(intervalSecs.usual)
        .describe('How often the advertisement is repeated.'),
    },
    events: {
      [`${name}_started`]: request({
        about:
          'The server asks what to advertise. It asks when it starts and after an update, and code repeats the answer.',
        fields: attached.fields,
        example: attached.example,
        answers: pushes,
        one: true,
      }),
      [`${name}_neighbor_found`]: notice({
        about: 'A neighbour is new, or says something else than before.',
        fields,
        example,
        answers: pushes,
        unplanned: true,
        isNews: true,
      }),
      [`${name}_neighbor_lost`]: notice({
        about: 'A neighbour has left, or its time has run out.',
        fields: { ...fields, ...lostFields },
        example: { ...example, reason: 'expired' },
        answers: pushes,
        unplanned: true,
        isNews: true,
      }),
    },
    pushes,
    stateless: true,
    listeners: [
      overFrames({ types: [beacon.frameType], groups: [beacon.group] }, (own: Peer, socket) =>
        station(beacon, own, socket),
      ),
    ],
    tryWith: () => `${beacon.tryWith}  # on another host of the link`,
  });
}
