import { z } from 'zod';
import { connected, defineClient } from '../../../kit/client.ts';
import { fileActions, fileClientEvents, fileClientParams, performFileStep } from '../../../kit/files/client.ts';
import { escapePath } from '../../../kit/files/over-http.ts';
import { basePath, homeOf, hostHeader, httpClientParams, httpOrigin } from '../../../kit/to-http.ts';
import { FileError } from '../../../stores/tree/file-error.ts';
import { formatAddress } from '../../../transport/address.ts';
import { problemOf } from './errors.ts';
import { type Endpoint, remoteFiles } from './remote.ts';
import { ALGORITHM, queryText, sha256, signRequest, UNSIGNED } from './signature.ts';

const LOGIN_ERRORS = ['InvalidAccessKeyId', 'SignatureDoesNotMatch'];
const word = z.string().regex(/^[!-+\--~]+$/, 'must be ASCII, with no space or comma');

export default defineClient({
  port: ({ tls_enabled }) => (tls_enabled ? 443 : 9000),
  replySecs: 120,
  params: {
    username: word.optional().describe('The access key. Without one, requests are not signed.'),
    password: z.string().optional().describe('The secret key.'),
    region: word.default('us-east-1'),
    ...httpClientParams,
    ...fileClientParams,
  },
  events: { s3_connected: connected, ...fileClientEvents },
  actions: fileActions,
  async connect(link) {
    const { username, password = '', region } = link.params;
    const home = homeOf(link);
    const origin = httpOrigin(link, home);
    const start: Endpoint['start'] = async (
      method,
      given,
      { query: named = {}, headers: more, body = Buffer.alloc(0) } = {},
    ) => {
      const path = basePath(home) + escapePath(given);
      const time = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
      const [query, scope] = [Object.entries(named), `${time.slice(0, 8)}/${region}/s3/aws4_request`];
      const payload = Buffer.isBuffer(body) ? sha256(body) : UNSIGNED;
      const headers = Object.entries({
        host: hostHeader(home),
        ...(username && { 'x-amz-date': time, 'x-amz-content-sha256': payload }),
        ...more,
      }).sort();
      const signature = signRequest(password, { time, scope, method, path, query, headers, payload });
      const authorization = `${ALGORITHM} Credential=${username}/${scope}, SignedHeaders=${headers.map(([name]) => name).join(';')}, Signature=${signature}`;
      const response = await origin.stream({
        method,
        path: query.length > 0 ? `${path}?${queryText(query)}` : path,
        headers: { ...Object.fromEntries(headers), ...(username && { authorization }) },
        body,
      });
      if (response.status < 300) return response;
      const code = /<Code>(\w{1,64})</.exec((await origin.gather(response.chunks)).toString())?.[1] ?? '';
      if (LOGIN_ERRORS.includes(code)) throw new Error(`the server refused the login: ${code}`);
      throw new FileError(problemOf(response.status, code), `the server said ${response.status} ${code}`.trim());
    };
    const remote = remoteFiles({ start, gather: (chunks) => origin.gather(chunks) });
    await origin.open();
    void link.report('s3_connected', { remote_addr: formatAddress(home) });
    return { perform: (step) => performFileStep(link, remote, step), close: () => origin.close() };
  },
});
