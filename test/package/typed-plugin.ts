// It is compiled beside the installed package, where each expected error must be one.
import { connect, defineClient, defineServer, load, serve, z } from 'netget-ts';

const size = z.int();
const shared = { name: 'ruler', summary: 'Measures a line' } as const;

export const server = defineServer({
  ...shared,
  params: { extra: size.default(0) },
  events: {
    ruler_asked: {
      about: 'A peer sent a line.',
      fields: { line: z.string() },
      example: { line: 'text' },
      answers: { send_size: { about: 'Give its size.', fields: { size } }, say_nothing: { about: 'Hang up.' } },
    },
  },
  async tcp(peer, stream) {
    const line = (await stream.readLine()) ?? '';
    const measured: z.infer<typeof size> = line.length + peer.params.extra;
    const answer = await peer.ask('ruler_asked', { line }, { store: () => [{ type: 'send_size', size: measured }] });
    for (const action of answer.ok ? answer.actions : [])
      if (action.type === 'send_size') stream.write(`${action.size.toFixed()}\n`);
    // @ts-expect-error: a line is text
    void (() => peer.ask('ruler_asked', { line: 1 }));
  },
});

export const client = defineClient({
  ...shared,
  events: { ruler_told: { about: 'The size came.', fields: { size }, example: { size: 4 } } },
  actions: { measure: { about: 'Send a line.', fields: { line: z.string() } } },
  examples: [{ sentence: 'measure alpha', steps: [{ type: 'measure', line: 'alpha' }] }],
  tcp: (link, stream) => ({
    async perform({ line }) {
      stream.write(`${line.trim()}\n`);
      await link.report('ruler_told', { size: Number(await stream.readLine()) });
    },
  }),
});

export async function measure(line: string): Promise<number> {
  const ruler = await serve({
    protocol: server,
    startup_params: { extra: 1 },
    event_handlers: [
      { event_pattern: 'ruler_asked', handler: ({ line }) => ({ type: 'send_size', size: line.length * 2 }) },
    ],
  });
  const asker = await connect({ protocol: client, remote_addr: ruler.address, steps: [{ type: 'measure', line }] });
  const { event } = await asker.waitFor('ruler_told');
  await asker.waitFor('ruler_connected', { remote_addr: ruler.address });
  await Promise.all([asker.close(), ruler.close()]);
  return event.size;
}

export async function mistakes() {
  const stack = await load('stack.yaml', { plugins: [server, client] });
  // @ts-expect-error: the event has no such field
  await stack.server(server).waitFor('ruler_asked', { lime: 'a' });
  // @ts-expect-error: this is the client's event
  await stack.server(server).waitFor('ruler_told');
  // @ts-expect-error: a line is required
  await stack.client(client).send({ type: 'measure' });
  // @ts-expect-error: a client is no server
  await serve({ protocol: client });
  // @ts-expect-error: there is no such parameter
  await serve({ protocol: server, startup_params: { extar: 1 } });
  // @ts-expect-error: a size is required
  await serve({ protocol: server, event_handlers: [{ event_pattern: '*', handler: () => ({ type: 'send_size' }) }] });
  // @ts-expect-error: the example does not fit the fields
  defineClient({ ...shared, actions: {}, events: { told: { about: '', fields: { size }, example: { size: 'a' } } } });
}
