import { after } from '../../../base/maybe-async.ts';
import { spellMac } from '../../../kit/address-fields.ts';
import { overFrames } from '../../../kit/over-link.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { type ActionOf, action, request } from '../../../kit/vocabulary.ts';
import { compileFilter } from './filter.ts';
import { describeFrame, frameFor, frameHeard, params, sendFrame } from './vocabulary.ts';

type Params = ParamsOf<typeof params>;

const pushes = { send_datalink_frame: sendFrame };

const events = {
  datalink_frame_received: request({
    about: 'A frame has come in, and passes the filter.',
    ...frameHeard,
    answers: { ...pushes, ignore_frame: action({ about: 'Send nothing.', effect: 'silent' }) },
    keys: ['text', 'ether_type', 'protocol', 'source_mac'],
    normalize: { source_mac: spellMac, destination_mac: spellMac, ether_type: (text) => text.toLowerCase() },
  }),
};

export default defineServer({
  onInterface: 'only',
  takesMac: true,
  params,
  checkParams: ({ filter }) => compileFilter(filter),
  events,
  pushes,
  listeners: [
    overFrames(
      ({ promiscuous }: Params) => ({ types: ['all'], isPromiscuous: promiscuous, hearsEveryGroup: true }),
      (own: Peer<typeof events, Params>, socket) => {
        own.onPush((step: ActionOf<typeof pushes>) => socket.send(frameFor(step)));
        const store = () => [{ type: 'ignore_frame' } as const];
        return {
          wants: compileFilter(own.params.filter),
          hear: (peer, frame, send) =>
            after(
              peer.ask('datalink_frame_received', () => describeFrame(frame), {
                store,
                bytes: 2 * frame.payload.length,
              }),
              (answer) => {
                for (const step of answer.ok ? answer.actions : [])
                  if (step.type === 'send_datalink_frame') send(frameFor(step, frame));
              },
            ),
        };
      },
    ),
  ],
  tryWith: () =>
    `netget --client datalink --interface eth0 --client-steps '[{"type":"send_datalink_frame","data":"hello"}]'  # on another host of the link`,
});
