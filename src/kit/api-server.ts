// What the servers of APIs on HTTP share.
import { z } from 'zod';
import type { HttpRequest } from '../transport/http-server.ts';
import { splitUrl } from './api-message.ts';
import { describeMessage, incomingMessage } from './http-message.ts';
import { hidden } from './vocabulary.ts';

/** The calls that one request may hold. */
export const MAX_BATCH_CALLS = 1000;
/** Once a batch's replies come to this, its other calls are refused. */
export const MAX_BATCH_REPLY_BYTES = 64 * 1024 * 1024;

export function bearerToken({ headers }: HttpRequest): string | undefined {
  return /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
}

/** The fields of a call's event that tell of the request that brought it. */
export const callFields = {
  path: hidden(z.string().describe("The URL's path.")),
  headers: hidden(incomingMessage.headers),
};

export function callOrigin({ url, headers }: HttpRequest): z.output<z.ZodObject<typeof callFields>> {
  return { path: splitUrl(url).path, headers: describeMessage(headers, Buffer.alloc(0)).headers };
}
