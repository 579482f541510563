import { z } from 'zod';
import { byteStreamDialogue, bytesHeard, sendAliases, sendBytes } from '../../../kit/byte-stream.ts';
import { connected, defineClient, heard, type Link } from '../../../kit/client.ts';
import { alpnParam, clientTls, clientTlsParams } from '../../../kit/tls-params.ts';
import { Invalid } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { Connection } from '../../../transport/connection.ts';
import { connectTls, handshakeOf, readIdentity } from '../../../transport/tls.ts';

const opened = heard({
  ...connected,
  fields: {
    ...connected.fields,
    server_name: z.string().describe('The name that was asked for, or else the host.'),
    alpn: z.string().optional().describe('The application protocol that was agreed.'),
    server_subject: z.string().optional().describe("Of the server's certificate, as `O=Org, CN=name`."),
  },
  example: { ...connected.example, server_name: 'name.example' },
});

export default defineClient({
  params: {
    ...clientTlsParams,
    alpn: alpnParam.describe('Application protocols to offer, best first.'),
    client_cert_path: z.string().optional().describe('A PEM certificate chain, for a server that asks for one.'),
    client_key_path: z.string().optional().describe('Its PEM private key.'),
  },
  checkParams({ client_cert_path, client_key_path }) {
    if (client_cert_path && !client_key_path) throw new Invalid(['client_cert_path'], 'needs client_key_path too');
    if (client_key_path && !client_cert_path) throw new Invalid(['client_key_path'], 'needs client_cert_path too');
  },
  replySecs: 5,
  hearsUnasked: true,
  events: { tls_client_connected: opened, tls_client_data_received: bytesHeard },
  actions: { send_tls_data: sendBytes },
  legacy: sendAliases('send_tls_data'),
  async connect(link) {
    const { target, params, signal } = link;
    const { client_cert_path: cert, client_key_path: key } = params;
    const identity = cert && key ? await readIdentity(cert, key) : undefined;
    const socket = await connectTls(target, { ...clientTls(params), alpn: params.alpn, identity }, signal);
    const { alpn, subject } = handshakeOf(socket);
    const stream = new Connection(socket);
    void link.report('tls_client_connected', {
      remote_addr: formatAddress(target),
      server_name: params.server_name ?? target.host,
      ...(alpn && { alpn }),
      ...(subject && { server_subject: subject }),
    });
    return byteStreamDialogue(link as Link, stream, 'tls_client_data_received');
  },
});
