import type { TLSSocket } from 'node:tls';
import { z } from 'zod';
import { withoutEmpty } from '../../../base/json.ts';
import { shellWord } from '../../../base/text.ts';
import { byteStreamServer } from '../../../kit/byte-stream.ts';
import { serveStream } from '../../../kit/over-tcp.ts';
import { defineServer, type Host, type ParamsOf } from '../../../kit/server.ts';
import { alpnParam, checkServerTls, issueFor, serverTls, serverTlsParams } from '../../../kit/tls-params.ts';
import { hidden, Invalid } from '../../../kit/vocabulary.ts';
import { type Address, formatAddress } from '../../../transport/address.ts';
import { caPath, type Identity } from '../../../transport/ca-files.ts';
import type { NamedCertificates } from '../../../transport/certificates-by-name.ts';
import type { Listening } from '../../../transport/listening.ts';
import { listenTcp } from '../../../transport/tcp.ts';
import { handshakeOf, readCa, readIdentity } from '../../../transport/tls.ts';

/** The longest common name (RFC 5280, appendix A). A longer name still fits among the alternative names. */
const MAX_COMMON_NAME = 64;

const params = {
  ...serverTlsParams,
  certificates: z
    .array(z.strictObject({ server_name: z.string().min(1), cert_path: z.string(), key_path: z.string() }))
    .max(256)
    .optional()
    .describe('Certificates for the names that clients ask for (SNI). A name may start with `*.`.'),
  alpn: alpnParam.describe('Application protocols, best first. A client that offers only others is refused.'),
  client_ca_path: z.string().optional().describe("A PEM file of the CAs that sign clients' certificates."),
  client_auth: z
    .enum(['request', 'require'])
    .optional()
    .describe('With client_ca_path the default is require. request also admits a client with no certificate.'),
};
type Params = ParamsOf<typeof params>;

const { serve, ...vocabulary } = byteStreamServer(
  { opened: 'tls_connection_opened', received: 'tls_data_received', send: 'send_tls_data' },
  {
    fields: {
      server_name: z.string().optional().describe('The name that the client asked for (SNI), in lower case.'),
      alpn: z.string().optional().describe('The application protocol that was agreed.'),
      client_subject: hidden(z.string().optional().describe('Of a verified client certificate, as `O=Org, CN=name`.')),
      client_common_name: z.string().optional().describe('The CN in that subject.'),
    },
    example: { server_name: 'name.example' },
    keys: ['server_name', 'client_common_name'],
    normalize: { server_name: (name) => name.toLowerCase() },
  },
);

async function namedCertificates(given: Params): Promise<NamedCertificates> {
  const identities = new Map<string, Identity>();
  for (const { server_name, cert_path, key_path } of given.certificates ?? []) {
    identities.set(server_name.toLowerCase(), await readIdentity(cert_path, key_path));
  }
  // An operator who has said what the certificate is gets that one.
  if (given.cert_path || given.common_name || given.san_dns_names) return { given: identities };
  return { given: identities, issue: (name) => issueFor(given, name.slice(0, MAX_COMMON_NAME), [name]) };
}

async function listen(address: Address, host: Host): Promise<Listening> {
  const given = host.params as Params;
  const required = given.client_auth !== 'request';
  const clients = given.client_ca_path === undefined ? undefined : { ca: await readCa(given.client_ca_path), required };
  return listenTcp({
    address,
    limits: host.limits,
    layer: await serverTls(address, host, given.alpn, { byName: await namedCertificates(given), clients }),
    trouble: host.warn,
    accept(socket, remote) {
      const { serverName, alpn, subject, commonName } = handshakeOf(socket as TLSSocket);
      const facts = { server_name: serverName, alpn, client_subject: subject, client_common_name: commonName };
      serveStream((peer, stream) => serve(peer, stream, withoutEmpty(facts)), host, socket, remote);
    },
  });
}

export default defineServer({
  ...vocabulary,
  port: 0,
  params,
  checkParams(given) {
    checkServerTls(given);
    if (given.client_auth && !given.client_ca_path) throw new Invalid(['client_auth'], 'needs client_ca_path too');
  },
  listeners: [listen],
  tryWith(address, given, { server_name }) {
    const words = [
      ...['openssl', 's_client', '-quiet', '-connect', formatAddress(address)],
      ...(given.cert_path ? [] : ['-CAfile', caPath()]),
      ...(server_name ? ['-servername', String(server_name)] : []),
      ...(given.alpn ? ['-alpn', given.alpn.join()] : []),
      ...(given.client_ca_path ? ['-cert', 'client.pem', '-key', 'client.key'] : []),
    ];
    return words.map(shellWord).join(' ');
  },
});
