import { isIPv4 } from 'node:net';
import { z } from 'zod';
import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { toBytes } from '../../../kit/bytes.ts';
import { offsetParams, skewFor, skewOf, unconditional } from '../../../kit/clock-offset.ts';
import { overUdp, type Send } from '../../../kit/over-udp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { type ActionOf, said } from '../../../kit/vocabulary.ts';
import { ipBytes } from '../../../wire/addresses.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode, type ValueOf } from '../../../wire/layout.ts';
import { MODE, ntpPacket } from './packets.ts';
import { toMs, toNumber, toTimestamp, UNSET, writtenMs } from './timestamps.ts';
import { type answers, events } from './vocabulary.ts';

/** The clock is read in milliseconds. */
const PRECISION = -10;
const UNSYNCHRONISED = { leap: 3, stratum: 16 };

const params = {
  stratum: said(
    z.int().min(1).max(16).default(2).describe('Where an answer does not say.'),
    unconditional(String.raw`\bstratum[-\s]+(\d+)\b`),
  ),
  ...offsetParams,
};
type Params = ParamsOf<typeof params>;
type Packet = ValueOf<typeof ntpPacket>;
type TimeStep = Extract<ActionOf<typeof answers>, { type: 'send_ntp_time_response' }>;

function idBytes(id: string): Buffer {
  return isIPv4(id) ? ipBytes(id) : Buffer.from(id.padEnd(4, '\0'));
}

/** Both ends of the wait for a handler are in the reply, so the client takes that wait out (RFC 5905, 8). */
function timeReply(asked: Packet, arrived: number, step: TimeStep, given: Params): Packet {
  const now = Date.now();
  const [received, sent, reference] = (['receive_timestamp', 'transmit_timestamp', 'reference_timestamp'] as const).map(
    (field) => writtenMs(step[field], field),
  );
  const skew =
    sent !== undefined ? sent - now : received !== undefined ? received - arrived : skewFor(step, given, now);
  const { stratum = given.stratum, reference_id = stratum > 1 ? '127.127.1.1' : 'LOCL' } = step;
  const leap = step.leap_indicator ?? (stratum === UNSYNCHRONISED.stratum ? UNSYNCHRONISED.leap : 0);
  return {
    head: { leap, version: asked.head.version, mode: MODE.server },
    stratum,
    poll: step.poll ?? asked.poll,
    precision: step.precision ?? PRECISION,
    rootDelay: step.root_delay ?? 0,
    rootDispersion: step.root_dispersion ?? 2 ** PRECISION,
    referenceId: idBytes(reference_id),
    reference: toTimestamp(reference ?? arrived + skew - 1000),
    origin: asked.transmit,
    receive: toTimestamp(received ?? arrived + skew),
    transmit: toTimestamp(now + skew),
  };
}

/** It tells nothing of our clock (RFC 5905, 7.4). */
function kiss({ head, poll, transmit }: Packet, code: string): Packet {
  return {
    head: { leap: UNSYNCHRONISED.leap, version: head.version, mode: MODE.server },
    stratum: 0,
    poll,
    precision: PRECISION,
    rootDelay: 0,
    rootDispersion: 0,
    referenceId: idBytes(code),
    reference: UNSET,
    origin: transmit,
    receive: transmit,
    transmit,
  };
}

const store = () => [{ type: 'send_ntp_time_response' } as const];

function serve(peer: Peer<typeof events, Params>, bytes: Buffer, send: Send): MaybeAsync<void> {
  const arrived = Date.now();
  // Replies to modes 6 and 7 are what reflection attacks use, and a reply to a reply would loop.
  const mode = Number(bytes[0]) & 7;
  if (mode !== MODE.client) throw new PeerFault(`a packet is of mode ${mode}, and only a client's is answered`);
  const asked = decode(ntpPacket, bytes);
  const { version } = asked.head;
  if (version < 1 || version > 4) throw new PeerFault(`a packet is of NTP version ${version}`);
  const fields = {
    client_ip: peer.remote.host,
    current_time: Math.floor(arrived / 1000),
    client_transmit_timestamp: toNumber(asked.transmit),
    client_transmit_unix: Math.floor(toMs(asked.transmit) / 1000),
    client_version: version,
    client_mode: mode,
    bytes_received: bytes.length,
  };
  return after(peer.ask('ntp_request', fields, { store }), (answer) => {
    const [step] = answer.ok ? answer.actions : [];
    if (step?.type === 'send_ntp_time_response') send(ntpPacket.build(timeReply(asked, arrived, step, peer.params)));
    if (step?.type === 'send_ntp_kiss_of_death') send(ntpPacket.build(kiss(asked, step.code)));
    if (step?.type === 'send_ntp_response') send(toBytes(step.data, 'hex'));
  });
}

export default defineServer({
  port: 123,
  params,
  checkParams: skewOf,
  timeouts: [30, 30],
  events,
  stateless: true,
  listeners: [overUdp(serve, { independent: true })],
  tryWith: ({ host, port }) => `chronyd -Q 'server ${host} port ${port} iburst maxsamples 1'`,
});
