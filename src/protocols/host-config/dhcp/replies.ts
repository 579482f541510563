// An answer as a message, and where that goes.
import { withoutEmpty } from '../../../base/json.ts';
import { toBytes } from '../../../kit/bytes.ts';
import { type Address, isLoopback } from '../../../transport/address.ts';
import { text } from '../../../wire/layout.ts';
import { type Applicant, unlessBlank } from './applicant.ts';
import { type Message, trim, writeMessage } from './messages.ts';
import type { Named } from './options.ts';
import { CLIENT_PORT, EVERYONE, NO_ADDRESS } from './packets.ts';
import { merged, optionsOf, type Settings } from './settings.ts';
import type { Reply } from './vocabulary.ts';

const DEFAULT_LEASE_SECS = 3600;
const FOREVER = 0xffffffff;
const [MIN_PACKET_BYTES, MAX_PACKET_BYTES, HEADERS_BYTES] = [576, 1500, 28];
const XID_AT = 4;

interface Outgoing {
  data: Buffer;
  isNak?: boolean;
}

type Warn = (message: string) => void;

function write(request: Message, named: Named & Settings, yiaddr: string, warn: Warn): Outgoing {
  const { xid, chaddr, giaddr } = request;
  const { client_id, relay_information, max_message_size = 0 } = request.named;
  const isNak = named.message_type === 'NAK';
  const options = optionsOf({ ...named, client_id, relay_information });
  const lost = trim(options, Math.min(Math.max(max_message_size, MIN_PACKET_BYTES), MAX_PACKET_BYTES) - HEADERS_BYTES);
  if (lost.length > 0) warn(`the reply to ${chaddr} has no room for option ${lost.join(', ')}`);
  const header = {
    op: 'reply' as const,
    xid,
    chaddr,
    giaddr,
    yiaddr,
    // A relay must broadcast a NAK, since the client's address is wrong (RFC 2131, 4.3.2).
    flags: { broadcast: isNak && giaddr !== NO_ADDRESS ? 1 : request.flags.broadcast, spare: 0 },
    ciaddr: named.message_type === 'ACK' ? request.ciaddr : NO_ADDRESS,
    siaddr: named.next_server ?? NO_ADDRESS,
    file: text(128).build(named.boot_file ?? ''),
  };
  return { data: writeMessage(header, options), isNak };
}

export function addressIn(reply: Reply): string | undefined {
  return reply.type === 'send_dhcp_offer'
    ? reply.offered_ip
    : reply.type === 'send_dhcp_ack'
      ? reply.assigned_ip
      : undefined;
}

/** An address that goes out is first written down as the client's lease. */
export function carryOut(reply: Reply, applicant: Applicant, ownIp: string, warn: Warn): Outgoing | undefined {
  const { message: request, subnet, wanted } = applicant;
  if (reply.type === 'ignore_request') return undefined;
  if (reply.type === 'send_dhcp_response') {
    const data = toBytes(reply.data, 'hex');
    data.writeUInt32BE(request.xid, XID_AT);
    return { data };
  }
  const given = merged(reply);
  const settings = merged({ server_ip: ownIp }, subnet?.settings, applicant.reserved?.settings, given);
  const { server_ip } = settings;
  const refuse = (message: string | undefined): Outgoing | undefined =>
    request.type === 'REQUEST'
      ? write(request, { message_type: 'NAK', server_ip, message }, NO_ADDRESS, warn)
      : undefined;
  if (reply.type === 'send_dhcp_nak') return refuse(reply.message);
  const { lease_time = DEFAULT_LEASE_SECS, renewal_time, rebinding_time, ...untimed } = settings;
  if (request.type === 'INFORM') return write(request, { ...untimed, message_type: 'ACK' }, NO_ADDRESS, warn);
  const ip = addressIn(reply) ?? applicant.choice();
  if (!ip || (request.type === 'REQUEST' && ip !== wanted)) return refuse('the address is not available');
  if (!applicant.hold(ip, withoutEmpty(given), lease_time)) return void warn('the store has no room for another lease');
  const share = (part: number): number | undefined =>
    lease_time === FOREVER ? undefined : Math.ceil(lease_time * part);
  const times = {
    lease_time,
    renewal_time: renewal_time ?? share(1 / 2),
    rebinding_time: rebinding_time ?? share(7 / 8),
  };
  return write(
    request,
    { ...untimed, ...times, message_type: request.type === 'DISCOVER' ? 'OFFER' : 'ACK' },
    ip,
    warn,
  );
}

/** RFC 2131, 4.1. A client with no address gets a broadcast, since it cannot answer ARP. */
export function destinationOf(request: Message, { isNak }: Outgoing, from: Address, isOnLink: boolean): Address {
  const relay = unlessBlank(request.giaddr);
  if (relay) return isLoopback(from.host) ? from : { ...from, host: relay };
  const hearsBroadcasts = isOnLink && (from.host === NO_ADDRESS || from.port === CLIENT_PORT);
  const isReachable = !isNak && request.ciaddr !== NO_ADDRESS && from.host !== NO_ADDRESS;
  return hearsBroadcasts && !isReachable ? { ...from, host: EVERYONE } : from;
}
