import { Feed } from '../../transport/feed.ts';
import type { HttpResponse } from '../../transport/http-server.ts';
import { bytesOf, toBytes } from '../bytes.ts';
import { encodeMessage } from '../http-message.ts';
import { onStreamPush } from '../open-streams.ts';
import { paused } from '../pauses.ts';
import type { Peer } from '../peer.ts';
import type { ActionOf } from '../vocabulary.ts';
import type { events, pushes } from './vocabulary.ts';

type Streamed = Extract<ActionOf<typeof events.http_request.answers>, { type: 'send_http_stream' }>;

/** A response that leaves piece by piece. `path` is the one that was asked for. */
export function streamed(peer: Pick<Peer, 'signal' | 'onPush'>, path: string, action: Streamed): HttpResponse {
  const { status, chunks, encoding, interval_ms, keep_open } = action;
  const feed = new Feed();
  const play = async (): Promise<void> => {
    for (const [index, chunk] of chunks.entries()) {
      if (index > 0 && interval_ms && !(await paused(interval_ms, feed.signal))) return;
      feed.write(toBytes(chunk, encoding));
    }
    if (!keep_open) return feed.end();
    onStreamPush<ActionOf<typeof pushes>>(peer, feed.signal, (push) => {
      if (push.path !== undefined && push.path !== path) return;
      if (push.type === 'send_http_chunk') feed.write(bytesOf(push));
      else feed.end();
    });
  };
  void play();
  // The sample gives it the type of plain text or of bytes, unless it names its own.
  const { headers } = encodeMessage({ headers: action.headers, body: '00', encoding });
  return { status, headers, body: feed };
}
