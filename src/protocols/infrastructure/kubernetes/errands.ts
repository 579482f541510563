import type { Fields } from '../../../base/json.ts';
import { documentsIn, valueDocument } from '../../../base/source-documents.ts';
import { formatYaml } from '../../../base/syntax.ts';
import { asLine } from '../../../base/text.ts';
import type { ApiClient } from '../../../kit/api-client.ts';
import type { Link } from '../../../kit/client.ts';
import { jsonIn } from '../../../kit/json-field.ts';
import { fieldsOf } from '../../../kit/schema-view.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import type { ActionOf } from '../../../kit/vocabulary.ts';
import { StreamReader } from '../../../wire/stream-reader.ts';
import { type Kind, PODS, textAt } from './kinds.ts';
import { manifestsIn } from './manifests.ts';
import { AS_TABLE, aligned, failureText, objectsIn, Remote, replyOf, rowsIn } from './remote.ts';
import type { actions, events, params } from './steps.ts';

type Step<T = string> = ActionOf<typeof actions> & { type: T };

export class Errands {
  #link: Link<typeof events, ParamsOf<typeof params>>;
  #api: ApiClient;
  #remote: Remote;

  constructor(link: Link<typeof events, ParamsOf<typeof params>>, api: ApiClient, namespace: string) {
    this.#link = link;
    this.#api = api;
    this.#remote = new Remote(api, namespace);
  }

  async perform(step: Step): Promise<void> {
    if (step.type === 'apply_objects' || step.type === 'create_objects') return this.#submit(step);
    if (step.type === 'read_logs') return this.#readLogs(step);
    const kind = await this.#remote.kindCalled(step.resource);
    if (step.type === 'get_objects') return this.#get(kind, step);
    if (step.type === 'watch_objects') return this.#watch(kind, step);
    const path = this.#remote.pathOf(kind, step, {}, step.type === 'scale_object' ? 'scale' : '');
    if (step.type === 'delete_object')
      return this.#tell(kind, step.name, await this.#remote.send('DELETE', path), 'deleted');
    const body = step.type === 'scale_object' ? { spec: { replicas: step.replicas } } : jsonIn(step, 'patch');
    const form = Array.isArray(body)
      ? 'json'
      : step.type === 'patch_object' && step.strategic
        ? 'strategic-merge'
        : 'merge';
    const response = await this.#remote.send('PATCH', path, {
      headers: { 'Content-Type': `application/${form}-patch+json` },
      body,
    });
    return this.#tell(kind, step.name, response, step.type === 'scale_object' ? 'scaled' : 'patched');
  }

  async #report(
    kind: Kind,
    name: string,
    { status, reply }: { status: number; reply: Fields },
    success: string,
  ): Promise<void> {
    const text = status < 300 ? success : failureText(reply);
    const fields = { resource: kind.plural, name, status_code: status, text, objects: objectsIn(reply) };
    await this.#link.report('kubernetes_response_received', fields, asLine(text));
  }

  #tell(kind: Kind, name: string, response: { status: number; reply: Fields }, done: string): Promise<void> {
    return this.#report(kind, name, response, `${kind.kind.toLowerCase()}/${name} ${done}`);
  }

  async #get(kind: Kind, step: Step<'get_objects'>): Promise<void> {
    const { output = 'table', name = '' } = step;
    const query = {
      labelSelector: step.label_selector,
      fieldSelector: step.field_selector,
      includeObject: output === 'table' ? 'Object' : '',
    };
    const response = await this.#remote.send('GET', this.#remote.pathOf(kind, step, query), {
      headers: output === 'table' ? AS_TABLE : {},
    });
    const { reply } = response;
    const rows = rowsIn(reply, Boolean(step.all_namespaces && kind.isNamespaced));
    const table = rows.length > 1 ? aligned(rows) : 'No resources found';
    const text = output === 'table' ? table : output === 'json' ? JSON.stringify(reply) : await formatYaml(reply);
    return this.#report(kind, name, response, text);
  }

  async #submit(step: Step<'apply_objects' | 'create_objects'>): Promise<void> {
    const { manifest: given } = step;
    const documents =
      typeof given === 'string'
        ? await documentsIn({ name: 'manifest', text: given })
        : [valueDocument('manifest', given)];
    for (const manifest of documents.flatMap((document) => manifestsIn(document))) {
      const { object: body } = manifest;
      const kind = await this.#remote.kindOf(manifest);
      const [name, namespace] = [textAt(body, 'metadata.name'), textAt(body, 'metadata.namespace') || step.namespace];
      const query = { fieldManager: 'netget', fieldValidation: 'Strict' };
      if (step.type === 'apply_objects' && !name)
        throw manifest.fault(['metadata'], 'an object needs its metadata.name');
      const response = await (step.type === 'create_objects'
        ? this.#remote.send('POST', this.#remote.pathOf(kind, { namespace }, query), { body })
        : this.#remote.send('PATCH', this.#remote.pathOf(kind, { name, namespace }, { ...query, force: step.force }), {
            headers: { 'Content-Type': 'application/apply-patch+yaml' },
            body,
          }));
      await this.#tell(
        kind,
        textAt(response.reply, 'metadata.name') || name,
        response,
        response.status === 201 ? 'created' : 'applied',
      );
    }
  }

  async #readLogs(step: Step<'read_logs'>): Promise<void> {
    const path = this.#remote.pathOf(PODS, step, { container: step.container, tailLines: step.tail_lines }, 'log');
    const { status, body } = await this.#api.send('GET', path);
    const reply = status < 300 ? { kind: 'Status' } : replyOf(status, body);
    return this.#report(PODS, step.name, { status, reply }, body.toString());
  }

  /** It lists, and then watches from that list's version. A server with an old etcd cannot do both in one request. */
  async #watch(kind: Kind, step: Step<'watch_objects'>): Promise<void> {
    const { name = '', seconds } = step;
    const query = {
      labelSelector: step.label_selector,
      fieldSelector: name && `metadata.name=${name}`,
      includeObject: 'Object',
    };
    const pathWith = (more: Fields): string =>
      this.#remote.pathOf(kind, { ...step, name: undefined }, { ...query, ...more });
    let left = step.count ?? Infinity;
    const tell = async (change: string, reply: Fields): Promise<void> => {
      const rows = rowsIn(reply, Boolean(step.all_namespaces && kind.isNamespaced)).slice(1);
      for (const [index, object] of (change === 'ERROR' ? [reply] : objectsIn(reply)).entries()) {
        if (left-- <= 0) return;
        const text = change === 'ERROR' ? failureText(reply) : aligned([[change, ...(rows[index] ?? [])]]);
        const fields = { change, resource: kind.plural, name: textAt(object, 'metadata.name'), object };
        await this.#link.report('kubernetes_watch_event', fields, asLine(text));
      }
    };
    const listed = await this.#remote.send('GET', pathWith({}), { headers: AS_TABLE });
    if (listed.status !== 200) return this.#report(kind, name, listed, '');
    await tell('ADDED', listed.reply);
    if (left <= 0) return;
    const resourceVersion = textAt(listed.reply, 'metadata.resourceVersion');
    const path = pathWith({ watch: true, timeoutSeconds: seconds, resourceVersion });
    return this.#api.aside(seconds, (api) =>
      api.stream('GET', path, { headers: AS_TABLE }, async ({ status, chunks }, whole) => {
        if (status !== 200) return this.#report(kind, name, { status, reply: replyOf(status, await whole()) }, '');
        const source = chunks[Symbol.asyncIterator]();
        const lines = new StreamReader(async () => (await source.next()).value);
        while (left > 0) {
          const line = await lines.readLine({ maxBytes: this.#link.params.max_body_bytes });
          if (line === undefined) return;
          const event = replyOf(status, Buffer.from(line));
          await tell(textAt(event, 'type'), fieldsOf(event.object));
        }
      }),
    );
  }
}
