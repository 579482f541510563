import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { rule, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { dial, freePort } from '../support/sockets.ts';
import { ALL_BYTES, daemon, eventsOf, output } from './peers.ts';

export const CURL = ['-q', '-sS', '--noproxy', '*'];
export const WGET = ['--no-config', '--no-proxy', '--no-hsts', '--tries=1', '-O-'];
export const curl = (...args) => output('curl', [...CURL, ...args]);
export const wget = (...args) => output('wget', [...WGET, ...args]);
export const LARGE = Buffer.concat(Array(8192).fill(ALL_BYTES));

export const page = (path, response) =>
  rule('http_request', { path }, { type: 'send_http_response', status: 200, ...response });
export const request = (path, fields) => ({ type: 'send_http_request', path, ...fields });
export const listening = (port, host) => () => dial(port, host).then(Boolean, () => false);

/** Gives the function that has our client of this protocol run steps, and gives its responses. */
export const responsesFrom =
  (protocol) =>
  async (remote_addr, steps, startup_params = {}) => {
    const rig = testEngine();
    const client = await rig.connect({ protocol, remote_addr, steps, startup_params });
    expect(client.failure).toBeUndefined();
    return eventsOf(rig, 'http_response_received');
  };

export async function nginx({ host = '127.0.0.1', tls, http2 = false, more = '' } = {}) {
  const port = await freePort();
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path tmp;`);
  const folder = scratch({
    'www/large.bin': LARGE,
    'www/chunked.html': 'one <!--# echo var="request_method" --> two',
    'nginx.conf': `daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
      http { access_log off; ${temporary.join(' ')} ${more}
        server { listen ${host}:${port} ${http2 ? 'http2' : ''} ${tls ? `ssl; ssl_certificate ${tls.cert}; ssl_certificate_key ${tls.key}` : ''};
          root www; ssi on;
          location /count { return 200 "$connection_requests"; }
          location /empty { return 204; }
          location /seen { return 200 "$request_method $request_uri $http_host $content_length $http_x_name"; }
        } }`,
  });
  await daemon('nginx', ['-p', folder, '-e', 'stderr', '-c', 'nginx.conf'], () =>
    existsSync(join(folder, 'nginx.pid')),
  );
  return `${host}:${port}`;
}
