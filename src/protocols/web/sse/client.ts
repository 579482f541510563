import { z } from 'zod';

import { defineClient, heard } from '../../../kit/client.ts';
import { encodeMessage, headersField, outgoingMessage } from '../../../kit/http-message.ts';
import { encodePath } from '../../../kit/http-request.ts';
import { Replies } from '../../../kit/replies.ts';
import { shallowJson } from '../../../kit/text-or-json.ts';
import { homeOf, hostHeader, httpClientParams, httpOrigin, pathUnder } from '../../../kit/to-http.ts';
import { type ActionOf, action, hidden } from '../../../kit/vocabulary.ts';
import { formatAddress } from '../../../transport/address.ts';
import { readEvents } from '../../../wire/event-stream.ts';

const actions = {
  open_sse_stream: action({
    listens: true,
    about: 'Ask for a stream, in place of any that is open.',
    fields: {
      path: z.string().default('').meta({ model: 'required' }).describe("It is added to the address's own path."),
      count: z.int().min(1).optional().describe('Close the stream after this many events.'),
      last_event_id: hidden(z.string().optional()),
      headers: hidden(headersField),
      body: hidden(outgoingMessage.body.describe('With one, the request is a POST.')),
    },
    check: ({ headers, body, last_event_id = '' }) => encodeMessage({ headers: { last_event_id, ...headers }, body }),
  }),
};

export default defineClient({
  port: ({ tls_enabled }) => (tls_enabled ? 443 : 80),
  replySecs: 120,
  hearsUnasked: true,
  params: { default_headers: headersField.describe('Sent with every request.'), ...httpClientParams },
  events: {
    sse_connected: heard({
      about: 'The client has connected.',
      fields: { remote_addr: z.string() },
      example: { remote_addr: '127.0.0.1:8000' },
      opening: true,
    }),
    sse_event_received: heard({
      about: 'The server sent an event.',
      fields: {
        event: z.string(),
        data: z.string(),
        id: z.string().optional(),
        json: hidden(z.unknown().optional().describe('The parsed data, when it is JSON.')),
      },
      example: { event: 'message', data: 'some text' },
      keys: ['event', 'data'],
    }),
  },
  actions,
  async connect(link) {
    const home = homeOf(link);
    const origin = httpOrigin(link, home);
    await origin.open();
    let current: Replies | undefined;

    async function open(step: Omit<ActionOf<typeof actions>, 'type'>): Promise<void> {
      const replies = new Replies();
      if (current) origin.close();
      current = replies;
      const resumed = step.last_event_id !== undefined && { 'Last-Event-ID': step.last_event_id };
      const given = { Accept: 'text/event-stream', ...link.params.default_headers, ...resumed, ...step.headers };
      const { headers, body } = encodeMessage({ headers: given, body: step.body });
      const path = pathUnder(home, encodePath(step.path));
      const request = {
        method: body.length > 0 ? 'POST' : 'GET',
        path,
        headers: { Host: hostHeader(home), ...headers },
        body,
      };
      const response = await origin.watch(request);
      if (response.status !== 200 || !/^text\/event-stream\b/i.test(response.headers['content-type'] ?? ''))
        throw new Error(
          response.status === 200 ? 'the response is no event stream' : `the status is ${response.status}`,
        );
      let left = step.count ?? Infinity;
      const listen = async (): Promise<void> => {
        for await (const { event = 'message', data, id } of readEvents(response.chunks, link.params.max_body_bytes)) {
          if (step.count === undefined) replies.heard();
          const printed = `${event === 'message' ? '' : `${event}: `}${data}\n`;
          await link.report('sse_event_received', { event, data, id, json: shallowJson(data) }, printed);
          if (--left === 0) return;
        }
      };
      const heardAll = listen().then(
        () => void (link.hasSteps || (current === replies && link.ended())),
        (error: unknown) => void (current === replies && link.ended(error)),
      );
      void heardAll.then(() => {
        replies.end();
        if (current === replies) current = undefined;
      });
      if (link.hasSteps) await replies.afterStep(link);
    }

    void link.report('sse_connected', { remote_addr: formatAddress(home) });
    const close = (): void => {
      current?.end();
      current = undefined;
      origin.close();
    };
    if (!link.hasSteps) {
      await open({ path: '' }).catch((error: unknown) => {
        close();
        throw error;
      });
    }
    return { perform: open, close };
  },
});
