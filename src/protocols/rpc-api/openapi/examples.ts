import { type Example, rule } from '../../../kit/about.ts';
import type { Spec } from './spec.ts';

/** A small model copies an example's operation, so it has to be one of the spec's own. */
export function examplesFor(spec: Spec | undefined): Example[] {
  const operation_id = spec?.operations[0]?.id;
  const replies = [
    ['returns {"key":"first text"}', 200, '{"key":"first text"}'],
    ['fails with 418', 418, ''],
  ] as const;
  return (operation_id ? replies : []).map(([words, status_code, body]) => ({
    server: {
      sentence: `OpenAPI server where ${operation_id} ${words}`,
      event_handlers: [rule('openapi_request', { operation_id }, { type: 'send_openapi_response', status_code, body })],
    },
  }));
}
