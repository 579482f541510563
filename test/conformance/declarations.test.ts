import { describe, expect, test } from 'vitest';
import { parse } from '../../src/kit/parse.ts';
import { checked } from '../../src/kit/vocabulary.ts';
import { loadClient, loadServer, PROTOCOLS } from '../../src/protocols/registry.ts';

describe.for(PROTOCOLS)('$name', (entry) => {
  test('has an example with handlers and one for the model, each with a peer', async () => {
    const { examples, unpaired } = (await entry.about()).default;
    const fixed = examples.filter(({ server }) => server.event_handlers);
    expect([fixed.length > 0, fixed.length < examples.length]).toEqual([true, true]);
    // The client of an unpaired protocol meets another's server, and its own server has no peer among ours.
    const paired = examples.filter(({ server }) => !unpaired || server.protocol);
    expect(paired).not.toEqual([]);
    expect(paired.filter(({ server, prints }) => server.event_handlers && !prints)).toEqual([]);
    expect(paired.filter(({ client, input }) => !(entry.client || client?.protocol ? client : input))).toEqual([]);
  });

  test('declares sample events that fit their own fields', async () => {
    const roles = await Promise.all(
      [entry.server && loadServer(entry), entry.client && loadClient(entry)].filter(Boolean),
    );
    for (const spec of roles.flatMap(({ events }) => Object.values(events))) {
      expect(parse(checked(spec.fields), spec.example)).toEqual(spec.example);
    }
  });

  test('tells the planner whether it has a port, as its server has it', async () => {
    const { local, params } = await (entry.server ? loadServer(entry) : loadClient(entry));
    expect(Boolean(entry.local)).toBe(local);
    if (typeof entry.local === 'string') expect(params.shape).toHaveProperty(entry.local);
  });
});
