import { serve } from 'netget-ts';
import { expect, test } from 'vitest';

/** The code under test: it tries again when the service is unwell. */
async function placeOrder(url: string, item: string) {
  for (let attempt = 0; attempt < 3; attempt++) {
    const response = await fetch(`${url}/orders`, { method: 'POST', body: JSON.stringify({ item }) }).catch(() => {});
    if (response?.ok) return response.json();
  }
  throw new Error('gave up');
}

test('an order is sent once', async () => {
  await using api = await serve({
    protocol: 'http',
    event_handlers: [
      {
        event_pattern: 'http_request',
        match: { method: 'POST', path: '/orders' },
        handler: ({ json }) => ({ type: 'send_http_response', status: 201, body: { id: 1, order: json } }),
      },
    ],
  });

  expect(await placeOrder(api.url, 'tea')).toEqual({ id: 1, order: { item: 'tea' } });

  const { event } = await api.waitFor('http_request', { path: '/orders' });
  expect(event.json).toEqual({ item: 'tea' });
  await api.verify({ type: 'http_request', times: 1 }, { all_matched: true });
});

test('an order outlives a reset and a 503', async () => {
  const answer = (status: number) => ({
    type: 'static' as const,
    actions: [{ type: 'send_http_response' as const, status, body: { id: 2 } }],
  });
  await using api = await serve({
    protocol: 'http',
    faults: [{ times: 1, reset: true }],
    event_handlers: [
      { event_pattern: 'http_request', times: 2, handler: answer(503) },
      { event_pattern: 'http_request', handler: answer(201) },
    ],
  });

  expect(await placeOrder(api.url, 'tea')).toEqual({ id: 2 });
  await api.verify({ type: 'http_request', match: { 'json.item': 'tea' }, times: 3 });
});
