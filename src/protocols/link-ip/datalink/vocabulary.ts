import { z } from 'zod';
import { withoutEmpty } from '../../../base/json.ts';
import { macField } from '../../../kit/address-fields.ts';
import { bytesOf, describeBytes, incomingBytes, isPrintable, outgoingBytes } from '../../../kit/bytes.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { action, hidden, Invalid, said } from '../../../kit/vocabulary.ts';
import type { OutgoingFrame } from '../../../transport/raw.ts';
import { BROADCAST_MAC } from '../../../wire/addresses.ts';
import { type Frame, MAX_LLC_BYTES } from '../../../wire/packets.ts';
import { MAX_FILTER_LENGTH } from './filter.ts';
import { layersOf, protocolOf, typeText } from './layers.ts';

/** IEEE 802 keeps this type for experiments. */
const EXPERIMENTAL = 0x88b5;
const MIN_PAYLOAD_BYTES = 46;
const MAX_PAYLOAD_BYTES = 65_535;

export const params = {
  filter: said(
    z.string().max(MAX_FILTER_LENGTH).optional().describe('Which frames are heard, written as for tcpdump.'),
    /\b(?:with\s+)?(?:the\s+)?filter\s+["'`](.*?)["'`]/i,
  ),
  promiscuous: said(
    z.boolean().default(false).describe('Hear frames for other stations too.'),
    /\b(?:in\s+)?(promiscuous)(?:ly|\s+mode)?\b/i,
    () => true,
  ),
};

export const frameHeard = {
  fields: {
    source_mac: z.string(),
    destination_mac: z.string(),
    ether_type: z.string().describe('In hex, like 0x0800.'),
    protocol: z.string().describe('Such as arp, udp or llc, or else the same as ether_type.'),
    ...incomingBytes,
    source_ip: z.string().optional(),
    destination_ip: z.string().optional(),
    source_port: z.int().optional(),
    destination_port: z.int().optional(),
  },
  example: {
    source_mac: '02:00:00:00:00:02',
    destination_mac: BROADCAST_MAC,
    ether_type: '0x88b5',
    protocol: '0x88b5',
    data: 'some text',
    encoding: 'utf8' as const,
    text: 'some text',
  },
};

/** Zeros that fill a short frame would make text look like binary. They are added again when it is sent. */
function withoutPadding(payload: Buffer): Buffer {
  const text = payload.subarray(0, payload.findLastIndex(Boolean) + 1);
  return payload.length === MIN_PAYLOAD_BYTES && text.length > 0 && isPrintable(text) ? text : payload;
}

export function describeFrame(frame: Frame): ParamsOf<typeof frameHeard.fields> {
  const layers = layersOf(frame);
  const { ips = [], ports = [] } = layers;
  return withoutEmpty({
    source_mac: frame.source,
    destination_mac: frame.destination,
    ether_type: typeText(frame.etherType),
    protocol: protocolOf(frame, layers),
    ...describeBytes(withoutPadding(frame.payload)),
    source_ip: ips[0],
    destination_ip: ips[1],
    source_port: ports[0],
    destination_port: ports[1],
  });
}

const sending = {
  ...outgoingBytes,
  destination_mac: macField
    .optional()
    .describe('The default is the sender of the frame that is answered, or else everyone.'),
  ether_type: z
    .string()
    .refine((text) => /^0x[\da-f]{1,4}$/i.test(text), 'must be written like 0x88b5')
    .optional()
    .describe(
      "The default is that frame's, or else 0x88b5. A value up to 0x05dc stands for the length of an 802.3 frame.",
    ),
  source_mac: hidden(macField.optional()),
};

export const sendFrame = action({
  about: 'Send a frame with this payload.',
  fields: sending,
  check(frame) {
    if (bytesOf(frame).length > MAX_PAYLOAD_BYTES) throw new Invalid(['data'], `is over ${MAX_PAYLOAD_BYTES} bytes`);
  },
});

export function frameFor(step: ParamsOf<typeof sending>, answered?: Frame): OutgoingFrame {
  const type = Number(step.ether_type ?? answered?.etherType ?? EXPERIMENTAL);
  return {
    destination: step.destination_mac ?? answered?.source ?? BROADCAST_MAC,
    source: step.source_mac,
    etherType: type > MAX_LLC_BYTES ? type : undefined,
    payload: bytesOf(step),
  };
}
