// A pod's log. In the store it is an annotation, so that a manifest can give it and a patch can add to it.
import { own } from '../../../base/json.ts';
import { asLine } from '../../../base/text.ts';
import type { ActionOf } from '../../../kit/vocabulary.ts';
import { Feed } from '../../../transport/feed.ts';
import type { HttpResponse } from '../../../transport/http-server.ts';
import { type Call, countIn, granted, isSet, placeOf, refusalFor } from './call.ts';
import { type KubeObject, listAt, PODS, resourceOf, textAt } from './kinds.ts';
import { ApiError, notFound } from './status.ts';
import type { events } from './vocabulary.ts';

const ANNOTATION = 'netget/logs';

type LogAnswer = ActionOf<typeof events.kubernetes_logs.answers>;

function logOf(pod: KubeObject | undefined, container: string): string | undefined {
  const { annotations } = pod?.metadata ?? {};
  const text =
    own(annotations, `${ANNOTATION}.${container || textAt(pod, 'spec.containers.0.name')}`) ??
    own(annotations, ANNOTATION);
  return text && asLine(text);
}

export async function logs(call: Call): Promise<HttpResponse> {
  const { peer, namespace = '', name, query } = call;
  const { storage } = peer.store;
  const container = query.get('container') ?? '';
  const [tail, limit] = [countIn(call, 'tailLines'), countIn(call, 'limitBytes')];
  const pod = (): KubeObject | undefined => storage.find(PODS, namespace, name)?.object;
  const fromStore = (): LogAnswer[] => {
    const containers = [...listAt(pod(), 'spec.containers'), ...listAt(pod(), 'spec.initContainers')];
    const asRead = { verb: 'get' as const, ...placeOf(call), subresource: '', label_selector: '', field_selector: '' };
    if (!pod() && !peer.foresee('kubernetes_read', asRead)) return refusalFor(notFound(PODS, name));
    const isUnknown = pod() && container && !containers.some((one) => one.name === container);
    return isUnknown
      ? refusalFor(new ApiError(400, `container ${container} is not valid for pod ${name}`))
      : [{ type: 'send_stored' }];
  };
  const given = granted<LogAnswer>(
    await peer.ask(
      'kubernetes_logs',
      { namespace, name, container },
      {
        store: () => (peer.inventsMisses && pod() && logOf(pod(), container) === undefined ? undefined : fromStore()),
        remembered: () => (logOf(pod(), container) === undefined ? undefined : fromStore()),
      },
    ),
  );
  const stamped = (text: string): string =>
    isSet(call, 'timestamps') ? text.replace(/[^\n]*\n/g, `${new Date().toISOString()} $&`) : text;
  let sent = given.type === 'send_kubernetes_logs' ? asLine(given.text) : (logOf(pod(), container) ?? '');
  const lines = sent.split(/(?<=\n)/);
  const body = Buffer.from(stamped(lines.slice(Math.max(0, lines.length - (tail ?? Infinity))).join(''))).subarray(
    0,
    limit,
  );
  const headers = { 'Content-Type': 'text/plain; charset=utf-8' };
  const isOver = (one: KubeObject | undefined): boolean =>
    !one || /^(?:Succeeded|Failed)$/.test(textAt(one, 'status.phase'));
  if (!isSet(call, 'follow') || limit || given.type !== 'send_stored' || isOver(pod()))
    return { status: 200, headers, body };
  const feed = new Feed();
  if (body.length > 0) feed.write(body);
  storage.watch(feed.signal, ({ resource, before, after }) => {
    if (resource !== resourceOf(PODS) || before?.metadata.name !== name || before.metadata.namespace !== namespace)
      return;
    const now = logOf(after, container) ?? '';
    const added = now.startsWith(sent) ? now.slice(sent.length) : now;
    sent = now;
    if (added) feed.write(stamped(added));
    if (isOver(after)) feed.end();
  });
  return { status: 200, headers, body: feed };
}
