import { randomInt } from 'node:crypto';
import { z } from 'zod';
import { type Fields, withoutEmpty } from '../../../base/json.ts';
import { oneLine } from '../../../base/text.ts';
import { ipv4Field, macField } from '../../../kit/address-fields.ts';
import { defineClient, heard } from '../../../kit/client.ts';
import { Expected } from '../../../kit/packet-client.ts';
import { action, hidden } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { decode, text } from '../../../wire/layout.ts';
import { unlessBlank } from './applicant.ts';
import { openChannel } from './channel.ts';
import { type Message, readMessage, writeMessage } from './messages.ts';
import { byCode, codeOf, inHex, type Named, type Route } from './options.ts';
import { NO_ADDRESS, SERVER_PORT } from './packets.ts';
import { nameField, optionsField, optionsOf } from './settings.ts';

const RESEND_MS = 2000;
const MAX_MESSAGE_BYTES = 1500;
const WANTED = (
  [
    'subnet_mask',
    'router',
    'dns_servers',
    'domain_name',
    'hostname',
    'mtu',
    'broadcast_address',
    'ntp_servers',
    'tftp_server',
    'boot_file',
    'domain_search',
    'routes',
  ] as const
).map(codeOf);

const identity = {
  mac_address: macField.optional().describe("The default is the interface's, or else a random one."),
  hostname: nameField.optional(),
  vendor_class: hidden(z.string().max(255).optional()),
  broadcast: hidden(z.boolean().default(true).describe('Ask for replies by broadcast.')),
  options: hidden(optionsField),
};
type Identity = z.output<z.ZodObject<typeof identity>>;
const seeking = { ...identity, requested_ip: ipv4Field.optional() };

function detailsOf({ named, options, yiaddr, siaddr, giaddr, chaddr, file }: Message): Fields {
  const { message_type: _type, client_id: _id, ...settings } = named;
  return withoutEmpty({
    your_ip: unlessBlank(yiaddr),
    client_mac: chaddr,
    next_server: unlessBlank(siaddr),
    gateway_ip: unlessBlank(giaddr),
    boot_file: decode(text(), file) || undefined,
    ...settings,
    options: inHex(options),
  });
}

function linesOf(reply: Message): string {
  const { your_ip, server_ip, options: _all, ...details } = detailsOf(reply);
  const show = (value: unknown): string =>
    typeof value === 'object' ? `${(value as Route).destination} via ${(value as Route).router}` : String(value);
  const known = byCode(reply.named);
  const others = Object.entries(inHex(reply.options)).filter(([code]) => !known.has(Number(code)));
  const lines = [
    [reply.type, your_ip, server_ip && `from ${server_ip}`].filter(Boolean).join(' '),
    ...Object.entries(details).map(([name, value]) => `  ${name} ${[value].flat().map(show).join(', ')}`),
    ...others.map(([code, value]) => `  option ${code} ${value}`),
  ];
  return `${lines.map(oneLine).join('\n')}\n`;
}

export default defineClient({
  port: SERVER_PORT,
  onInterface: 'optional',
  takesMac: true,
  replySecs: 15,
  events: {
    dhcp_connected: heard({
      about: 'The client is ready.',
      fields: { server_addr: z.string(), local_addr: z.string() },
      example: { server_addr: '127.0.0.1:67', local_addr: '127.0.0.1:50000' },
      opening: true,
    }),
    dhcp_response_received: heard({
      about: 'A server answered.',
      fields: {
        message_type: z.string().describe('OFFER, ACK or NAK.'),
        details: z
          .record(z.string(), z.unknown())
          .describe('`your_ip`, `server_ip`, the settings by name, and all `options` by code in hex.'),
      },
      example: { message_type: 'OFFER', details: { your_ip: '192.0.2.2', server_ip: '192.0.2.1' } },
      keys: ['message_type'],
      normalize: { message_type: (type) => type.toUpperCase() },
    }),
  },
  actions: {
    dhcp_get_lease: action({ about: 'Get a lease: discover, take the first offer, and request it.', fields: seeking }),
    dhcp_discover: action({ about: 'Only ask for an offer.', fields: seeking }),
    dhcp_request: action({
      about: 'Ask for an address that was offered, or leased before.',
      fields: { requested_ip: ipv4Field, server_ip: ipv4Field.optional(), ...identity },
    }),
    dhcp_inform: action({
      about: 'Ask for the settings that go with an address that this machine has.',
      fields: { current_ip: ipv4Field, ...identity },
    }),
    dhcp_release: action({
      about: 'Give a lease back. The default is the last one that this client got.',
      fields: { current_ip: ipv4Field.optional(), server_ip: ipv4Field.optional(), mac_address: identity.mac_address },
    }),
  },
  obviousStep: () => ({ type: 'dhcp_get_lease' }),
  async connect(link) {
    const { reply_timeout_secs } = link.params;
    const expected = new Expected<Message>(link);
    const channel = await openChannel(link, (data) => void expected.offer(readMessage(data)));
    let offer: Message | undefined;
    let lease: Message | undefined;

    function sender(who: Partial<Identity>, named: Named, xid: number, ciaddr = NO_ADDRESS): () => void {
      const { mac_address: chaddr = channel.mac, broadcast, ...told } = who;
      const flags = { broadcast: Number(Boolean(broadcast) && ciaddr === NO_ADDRESS), spare: 0 };
      const data = writeMessage({ op: 'request', xid, chaddr, ciaddr, flags }, optionsOf({ ...told, ...named }));
      return () => channel.send(data, ciaddr);
    }

    async function exchange(who: Identity, named: Named, xid = randomInt(2 ** 32), ciaddr?: string): Promise<Message> {
      const types = named.message_type === 'DISCOVER' ? ['OFFER'] : ['ACK', 'NAK'];
      const fits = (reply: Message): boolean =>
        reply.op === 'reply' &&
        reply.xid === xid &&
        reply.chaddr === (who.mac_address ?? channel.mac) &&
        types.includes(reply.type) &&
        (!named.server_ip || (reply.named.server_ip ?? named.server_ip) === named.server_ip);
      const send = sender(
        who,
        { ...named, requested_options: WANTED, max_message_size: MAX_MESSAGE_BYTES },
        xid,
        ciaddr,
      );
      const reply = await expected.next(fits, { ms: reply_timeout_secs * 1000, send, resendMs: RESEND_MS });
      if (!reply) throw new Error(`no ${types[0]} in ${reply_timeout_secs} s, which is reply_timeout_secs`);
      if (reply.type === 'OFFER') offer = reply;
      if (reply.type === 'ACK' && named.message_type === 'REQUEST') lease = reply;
      return reply;
    }

    /** A request for an offer names its server, and has its xid (RFC 2131, 4.4.1). */
    function request(who: Identity, requested_ip: string, server_ip?: string): Promise<Message> {
      const taken = offer?.yiaddr === requested_ip ? offer : undefined;
      offer = undefined;
      return exchange(
        who,
        { message_type: 'REQUEST', requested_ip, server_ip: server_ip ?? taken?.named.server_ip },
        taken?.xid,
      );
    }

    const report = async (reply: Message): Promise<void> =>
      link.report('dhcp_response_received', { message_type: reply.type, details: detailsOf(reply) }, linesOf(reply));

    void link.report('dhcp_connected', { server_addr: formatAddress(link.target), local_addr: channel.local });
    return {
      async perform(step) {
        if (step.type === 'dhcp_request') return report(await request(step, step.requested_ip, step.server_ip));
        if (step.type === 'dhcp_inform')
          return report(await exchange(step, { message_type: 'INFORM' }, undefined, step.current_ip));
        if (step.type === 'dhcp_release') {
          const { current_ip = lease?.yiaddr, server_ip = lease?.named.server_ip, mac_address = lease?.chaddr } = step;
          if (!current_ip) throw new Error('there is no lease to give back. Name one in current_ip');
          return sender({ mac_address }, { message_type: 'RELEASE', server_ip }, randomInt(2 ** 32), current_ip)();
        }
        const offered = await exchange(step, { message_type: 'DISCOVER' });
        if (step.type === 'dhcp_discover') return report(offered);
        const verdict = await request(step, offered.yiaddr);
        await report(verdict);
        if (verdict.type === 'NAK') throw new Error('the server took its offer back');
      },
      close: channel.stop,
    };
  },
});
