import { expect } from 'vitest';
import { netget, startNetget } from '../support/programs.ts';
import { env } from './backends.ts';

const PLANNING_MS = 400_000;

/** Has a model write rules, run a client and invent a page. */
export async function expectSentencesToWork(backendFlags) {
  const flags = [...backendFlags, '--llm-seed', '1', '--llm-temperature', '0'];

  const rules = await startNetget([...flags, 'HTTP on port 0: /hello says "Hi there", anything else is 404'], {
    env,
    timeout: PLANNING_MS,
  });
  expect(await (await fetch(`http://127.0.0.1:${rules.port}/hello`)).text()).toBe('Hi there');
  expect((await fetch(`http://127.0.0.1:${rules.port}/other`)).status).toBe(404);

  const client = await netget(
    [
      ...flags,
      `Connect to 127.0.0.1:${rules.port} as an HTTP client and GET /hello with the header Accept: text/plain`,
    ],
    {
      env,
    },
  );
  expect(client).toMatchObject({ status: 0, stdout: 'Hi there\n' });
  rules.child.kill();
  await rules.exited;
  expect(rules.journal().map(({ answered_by }) => answered_by)).toEqual([
    'rule',
    expect.stringMatching(/rule|store/),
    'rule',
  ]);

  const site = await startNetget([...flags, 'A website on port 0 about lighthouses, invent each page'], {
    env,
    timeout: PLANNING_MS,
  });
  const page = await fetch(`http://127.0.0.1:${site.port}/`);
  expect([page.status, await page.text()]).toEqual([200, expect.stringMatching(/lighthouse/i)]);
  site.child.kill();
  await site.exited;
  const [exchange] = site.journal();
  expect(exchange.answered_by).toBe('model');
  expect(exchange.tokens.prompt).toBeLessThanOrEqual(600);
}
