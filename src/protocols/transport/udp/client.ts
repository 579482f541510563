import { z } from 'zod';
import { bytesHeard, describeHeard, sendAliases } from '../../../kit/byte-stream.ts';
import { bytesOf, outgoingBytes, showBytes } from '../../../kit/bytes.ts';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { Replies } from '../../../kit/replies.ts';
import { action, hidden } from '../../../kit/vocabulary.ts';
import { type Address, formatAddress, localHostFor, parseTarget } from '../../../transport/address.ts';
import { bindUdp, resolveHost } from '../../../transport/udp.ts';
import { addressField, checkDatagram } from './datagram.ts';

const MAX_UNANSWERED = 256;

export default defineClient({
  replySecs: 5,
  hearsUnasked: true,
  events: {
    udp_connected: heard({
      about: 'The socket is ready.',
      fields: { ...connected.fields, local_addr: z.string() },
      example: { ...connected.example, local_addr: '127.0.0.1:50000' },
      opening: true,
    }),
    udp_datagram_received: heard({
      about: 'A datagram came from a host that the client has sent to.',
      fields: { ...bytesHeard.fields, source_addr: z.string() },
      example: { ...bytesHeard.example, source_addr: '127.0.0.1:4000' },
    }),
  },
  actions: {
    send_udp_datagram: action({
      about: 'Send a datagram.',
      fields: { ...outgoingBytes, target_addr: hidden(addressField.optional().describe('For this datagram alone.')) },
      check: checkDatagram,
      target: ({ target_addr }) => target_addr,
    }),
    change_target: action({
      about: 'Send later datagrams to another address.',
      fields: { new_target: addressField },
      target: ({ new_target }) => new_target,
      hidden: true,
    }),
  },
  legacy: sendAliases('send_udp_datagram'),
  async connect(link) {
    const replies = new Replies();
    const hosts = new Set<string>();
    const resolve = async ({ host, port }: Address): Promise<Address> => {
      const address = { host: await resolveHost(host), port };
      hosts.add(address.host);
      return address;
    };
    let target = await resolve(link.target);
    let unanswered = 0;
    const local = { host: localHostFor(target.host), port: 0, tap: link.target.tap };
    const socket = await bindUdp(local, {
      trouble: link.ended,
      receive(bytes, from) {
        if (!hosts.has(from.host) || unanswered >= MAX_UNANSWERED) return;
        replies.heard();
        unanswered++;
        const fields = { ...describeHeard(bytes), source_addr: formatAddress(from) };
        const reported = link.report('udp_datagram_received', fields, showBytes(bytes).replace(/\n?$/, '\n'));
        void Promise.resolve(reported).then(() => unanswered--);
      },
    });
    void link.report('udp_connected', {
      remote_addr: formatAddress(target),
      local_addr: formatAddress(socket.address),
    });
    return {
      async perform(step) {
        const named = parseTarget((step.type === 'change_target' ? step.new_target : step.target_addr) ?? '');
        const to = named ? await resolve(named) : target;
        if (step.type === 'change_target') {
          target = to;
        } else {
          socket.send(bytesOf(step), to);
          await replies.afterStep(link);
        }
      },
      close() {
        replies.end();
        return socket.stop();
      },
    };
  },
});
