import { oneLine } from '../../../base/text.ts';
import { defineClient, heard } from '../../../kit/client.ts';
import { attached } from '../../../kit/link-client.ts';
import { listenerFor, unaskedReports } from '../../../kit/packet-client.ts';
import { Replies } from '../../../kit/replies.ts';
import { openFrames } from '../../../transport/raw.ts';
import { type Frame, MAX_LLC_BYTES } from '../../../wire/packets.ts';
import { compileFilter } from './filter.ts';
import { describeFrame, frameFor, frameHeard, params, sendFrame } from './vocabulary.ts';

export default defineClient({
  onInterface: 'only',
  takesMac: true,
  replySecs: 2,
  hearsUnasked: true,
  params,
  checkParams: ({ filter }) => compileFilter(filter),
  events: {
    datalink_connected: attached,
    datalink_frame_received: heard({ about: 'A frame has come in, and passes the filter.', ...frameHeard }),
  },
  actions: { send_datalink_frame: sendFrame },
  async connect(link) {
    const { filter, promiscuous } = link.params;
    const [replies, report] = [new Replies(), unaskedReports(link)];
    const sentTypes = new Set<number | undefined>();
    const isReply = ({ etherType }: Frame): boolean => sentTypes.has(etherType > MAX_LLC_BYTES ? etherType : undefined);
    const wants = filter === undefined && link.hasSteps ? isReply : compileFilter(filter);
    const listener = listenerFor(link, (frame: Frame) => {
      if (!wants(frame)) return;
      replies.heard();
      const fields = describeFrame(frame);
      const printed = `${frame.source} > ${frame.destination} ${fields.protocol}: ${oneLine(fields.data)}\n`;
      report('datalink_frame_received', fields, printed);
    });
    const socket = await openFrames(
      link.target,
      { types: ['all'], isPromiscuous: promiscuous, hearsEveryGroup: true },
      listener,
    );
    void link.report('datalink_connected', { interface: socket.interface.name, mac_address: socket.mac });
    return {
      async perform(step) {
        const frame = frameFor(step);
        sentTypes.add(frame.etherType);
        socket.send(frame);
        await replies.afterStep(link);
      },
      close() {
        replies.end();
        socket.stop();
      },
    };
  },
});
