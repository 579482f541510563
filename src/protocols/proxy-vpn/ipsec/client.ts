import { z } from 'zod';
import { connected, defineClient, heard } from '../../../kit/client.ts';
import { listenerFor } from '../../../kit/packet-client.ts';
import { action } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { connectUdp } from '../../../transport/udp.ts';
import { Initiator } from './initiator.ts';
import { identityField, MARKER, readMessage } from './messages.ts';
import { DEFAULT_KEY, sharedSecret } from './vocabulary.ts';

const NAT_PORT = 4500;

export default defineClient({
  port: 500,
  replySecs: 10,
  params: { shared_secret: sharedSecret },
  events: {
    ipsec_connected: connected,
    ipsec_sa_established: heard({
      about: 'The responder has let us in, and has proved that it has the key.',
      fields: { identity: z.string().describe("The responder's."), proposal: z.string() },
      example: { identity: 'vpn.test', proposal: 'aes256gcm16-prfsha256-x25519' },
    }),
    ipsec_peer_alive: heard({ about: 'The responder answered a liveness check.', fields: {}, example: {} }),
    ipsec_sa_deleted: heard({ about: 'The responder has deleted the IKE SA, as asked.', fields: {}, example: {} }),
  },
  actions: {
    establish_sa: action({
      about: 'Establish an IKE SA, in place of any that is open.',
      fields: { identity: identityField.default('client.test').describe('Our own.') },
    }),
    check_liveness: action({ about: 'Ask whether the responder still has the IKE SA.' }),
    delete_sa: action({ about: 'Delete the IKE SA.' }),
  },
  obviousStep: () => ({ type: 'establish_sa', identity: 'client.test' }),
  async connect(link) {
    let initiator: Initiator | undefined;
    const hear = (datagram: Buffer): void => initiator?.hear(readMessage(datagram));
    const socket = await connectUdp(link.target, listenerFor<Buffer, unknown>(link, hear));
    const send = (bytes: Buffer): void =>
      socket.send(link.target.port === NAT_PORT ? Buffer.concat([MARKER, bytes]) : bytes, link.target);
    void link.report('ipsec_connected', { remote_addr: formatAddress(link.target) });
    return {
      async perform(step) {
        if (step.type === 'establish_sa') {
          initiator?.abandon();
          initiator = new Initiator(link, send);
          const sa = await initiator.establish(link.params.shared_secret ?? DEFAULT_KEY, step.identity);
          return link.report('ipsec_sa_established', sa, `IKE SA established with ${sa.identity}: ${sa.proposal}\n`);
        }
        if (!initiator?.isEstablished) throw new Error('there is no IKE SA. Put establish_sa first');
        if (step.type === 'check_liveness') {
          await initiator.checkLiveness();
          return link.report('ipsec_peer_alive', {}, 'The responder is alive\n');
        }
        await initiator.delete();
        return link.report('ipsec_sa_deleted', {}, 'IKE SA deleted\n');
      },
      close() {
        initiator?.abandon();
        return socket.stop();
      },
    };
  },
});
