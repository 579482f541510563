import type { IncomingHttpHeaders } from 'node:http';

export const MEDIA_TYPE = 'application/dns-message';
export const DEFAULT_PATH = '/dns-query';

export function isDnsMessage(headers: IncomingHttpHeaders): boolean {
  return headers['content-type']?.split(';')[0]?.trim().toLowerCase() === MEDIA_TYPE;
}
