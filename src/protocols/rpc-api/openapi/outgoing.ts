// The request that calls an operation.

import { randomUUID } from 'node:crypto';
import { RunError } from '../../../base/errors.ts';
import { type Fields, isFields, own, tryJson } from '../../../base/json.ts';
import { encodedSegment } from '../../../kit/api-message.ts';
import type { Message } from '../../../kit/http-message.ts';
import { asText } from '../../../kit/text-or-json.ts';
import { isJsonType, type Operation, type Parameter } from './spec.ts';
import { type Pairs, writeStyled } from './styles.ts';

interface Errand extends Message {
  path_params?: Fields;
  query_params?: Fields;
  cookies?: Fields;
}

function pairsOf({ parameters }: Operation, place: Parameter['place'], given: Fields = {}): Pairs {
  return Object.entries(given).flatMap(([name, value]) => {
    const declared = parameters.find((one) => one.place === place && one.name === name);
    const styled = declared ?? { name, style: 'form', explodes: true, schema: undefined };
    return value === null ? [] : writeStyled(styled, value, encodedSegment);
  });
}

function joined(pairs: Pairs, mark: string): string {
  return pairs.map((pair) => pair.join('=')).join(mark);
}

function bodyOf(operation: Operation, { body, headers = {}, encoding }: Errand): { type?: string; body?: unknown } {
  const types = operation.body.content.map(({ type }) => type).filter((type) => !type.includes('*'));
  const named = Object.entries(headers).find(([name]) => name.toLowerCase() === 'content-type')?.[1];
  const type = named === undefined ? (types.find(isJsonType) ?? types[0]) : String(named);
  const fields = typeof body === 'string' && !encoding ? tryJson(body) : body;
  if (body === undefined) return {};
  if (!isFields(fields)) return { type, body };
  if (type === 'application/x-www-form-urlencoded')
    return { type, body: joined(pairsOf({ ...operation, parameters: [] }, 'query', fields), '&') };
  if (type !== 'multipart/form-data') return { type, body };
  const boundary = randomUUID();
  const parts = Object.entries(fields).flatMap(([name, value]) =>
    [value]
      .flat()
      .map(
        (one) =>
          `--${boundary}\r\nContent-Disposition: form-data; name="${name.replace(/["\r\n]/g, encodeURIComponent)}"\r\n\r\n${asText(one)}\r\n`,
      ),
  );
  return { type: `${type}; boundary=${boundary}`, body: `${parts.join('')}--${boundary}--\r\n` };
}

/** Only the path is held to the spec, so that a test can send what a server should refuse. */
export function requestFor(operation: Operation, errand: Errand): { path: string; message: Message } {
  const path = operation.template.replace(/\{([^{}]*)\}|[^!-~]+/g, (whole, name?: string) => {
    if (name === undefined) return encodedSegment(whole);
    const [pair] = pairsOf(operation, 'path', { [name]: own(errand.path_params, name) ?? null });
    if (!pair?.[1]) throw new RunError(`${operation.id} needs ${name} in path_params`);
    return pair[1];
  });
  const query = joined(pairsOf(operation, 'query', errand.query_params), '&');
  const cookie = joined(pairsOf(operation, 'cookie', errand.cookies), '; ');
  const { type, body } = bodyOf(operation, errand);
  const headers = { ...(cookie && { cookie }), ...errand.headers, ...(type && { 'content-type': type }) };
  return { path: query ? `${path}?${query}` : path, message: { headers, body, encoding: errand.encoding } };
}
