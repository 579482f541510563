import { z } from 'zod';
import { curlCommand } from '../../../kit/curl.ts';
import { briefMessage, describeMessage, emptyMessage, incomingMessage } from '../../../kit/http-message.ts';
import { encodeReply, REFUSALS, status } from '../../../kit/http-reply.ts';
import { decodePath, describeTarget, targetFields } from '../../../kit/http-request.ts';
import { onStreamPush } from '../../../kit/open-streams.ts';
import { httpParams, isHttps, overHttp } from '../../../kit/over-http.ts';
import { paused, pauseMs } from '../../../kit/pauses.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf, seconds } from '../../../kit/server.ts';
import { asText, jsonEscapeFor, textOrJson } from '../../../kit/text-or-json.ts';
import { checkServerTls } from '../../../kit/tls-params.ts';
import { type ActionOf, action, hidden, request } from '../../../kit/vocabulary.ts';
import { Feed } from '../../../transport/feed.ts';
import type { HttpRequest, HttpResponse } from '../../../transport/http-server.ts';
import { writeEvent } from '../../../wire/event-stream.ts';

const oneLine = z.string().regex(/^[^\r\n\0]*$/, 'must be one line');
const onlyAt = hidden(z.string().optional().describe('When it is sent unasked: only for the streams of this path.'));

const pushes = {
  send_sse_event: action({
    about: 'Send one event.',
    fields: {
      data: textOrJson,
      event: oneLine.optional().describe("The event's name. Without one, browsers call it message."),
      id: hidden(oneLine.optional()),
      retry: hidden(z.int().min(0).optional().describe('How many milliseconds a client waits before it reconnects.')),
      after_ms: hidden(pauseMs.describe('In an answer: how long after the event before it.')),
      path: onlyAt,
    },
    escapes: ({ data }) => ({ data: jsonEscapeFor(data) }),
  }),
  close_sse_stream: action({ about: 'End the stream. Otherwise it stays open.', fields: { path: onlyAt } }),
};

const events = {
  sse_stream_opened: request({
    about: 'A peer asks for a stream of events.',
    fields: {
      method: hidden(z.string()),
      ...targetFields,
      last_event_id: z.string().optional().describe('From a client that reconnects: the last id that it saw.'),
      ...incomingMessage,
    },
    example: { method: 'GET', path: '/', query_string: '', query: {}, ...emptyMessage },
    answers: {
      ...pushes,
      refuse_sse_stream: action({
        about: 'Answer with an HTTP status, and no stream.',
        fields: { status: status.default(404).meta({ model: 'required' }) },
      }),
    },
    keys: ['path'],
    scripted: ['query', 'json'],
    normalize: { path: decodePath },
    caseless: ['headers'],
    brief: (event) => ({
      path: event.path,
      query_string: event.query_string || undefined,
      last_event_id: event.last_event_id,
      body: briefMessage(event).body,
    }),
  }),
};

const params = {
  heartbeat_secs: seconds
    .default(15)
    .describe('How often a comment is sent, which keeps proxies from closing the stream.'),
  allow_origin: z
    .string()
    .regex(/^[!-~]+$/)
    .optional()
    .describe('The web origin whose pages may read the streams, or *.'),
  ...httpParams,
};

type Push = ActionOf<typeof pushes>;

function perform(feed: Feed, push: Push): void {
  if (push.type === 'close_sse_stream') feed.end();
  else feed.write(writeEvent({ ...push, data: asText(push.data) }));
}

async function respond(peer: Peer<typeof events, ParamsOf<typeof params>>, asked: HttpRequest): Promise<HttpResponse> {
  const { allow_origin, heartbeat_secs } = peer.params;
  const shared = allow_origin && { 'Access-Control-Allow-Origin': allow_origin };
  if (asked.method === 'OPTIONS')
    return encodeReply({ status: 204, headers: { ...shared, ...(shared && { 'Access-Control-Allow-Headers': '*' }) } });
  const target = describeTarget(asked.url);
  const message = describeMessage(asked.headers, asked.body);
  const fields = { method: asked.method, ...target, last_event_id: message.headers['last-event-id'], ...message };
  const answer = await peer.ask('sse_stream_opened', fields, {
    store: () => [],
    bytes: asked.body.length,
  });
  if (!answer.ok) return encodeReply(REFUSALS[answer.reason]);
  const refusal = answer.actions.find((one) => one.type === 'refuse_sse_stream');
  if (refusal) return encodeReply({ status: refusal.status, headers: { ...shared } });

  const feed = new Feed();
  const heartbeat = setInterval(() => feed.write(':\n\n'), heartbeat_secs * 1000).unref();
  feed.signal.addEventListener('abort', () => clearInterval(heartbeat));
  onStreamPush<Push>(peer, feed.signal, (push) => (push.path ?? target.path) === target.path && perform(feed, push));
  const play = async (): Promise<void> => {
    for (const one of answer.actions as Push[]) {
      if (one.type === 'send_sse_event' && one.after_ms && !(await paused(one.after_ms, feed.signal))) return;
      perform(feed, one);
    }
  };
  void play();
  return {
    status: 200,
    headers: { 'Content-Type': 'text/event-stream', 'Cache-Control': 'no-cache', ...shared },
    body: feed,
  };
}

export default defineServer({
  port: (given) => (isHttps(given) ? 443 : 80),
  params,
  checkParams: checkServerTls,
  timeouts: [30, 120],
  events,
  pushes,
  stateless: true,
  listeners: [overHttp(respond)],
  tryWith: (address, given, { path = '/' }) => curlCommand(address, given, encodeURI(String(path)), ['-N']),
});
