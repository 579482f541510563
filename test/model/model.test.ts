import { once } from 'node:events';
import { describe, expect, test } from 'vitest';
import { TokenBudget } from '../../src/model/budget.ts';
import { replyIn } from '../../src/model/reply.ts';
import { testModel } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';
import { until } from '../support/waiting.ts';
import { ask, failure } from './asking.ts';

async function modelWith(reply, limits) {
  const { url, requests } = await fakeOllama(reply);
  return { model: testModel({ ollamaUrl: url }, limits), requests };
}

/** A model that echoes each prompt, once `release` is called. */
async function heldModel(limits) {
  let release = () => {};
  const released = new Promise((resolve) => (release = resolve));
  return { release, ...(await modelWith(({ prompt }) => released.then(() => ({ word: prompt })), limits)) };
}

describe('a reply', () => {
  test.each([
    '```json\n{"word":"hi"}\n```',
    '{"word":"hi"}\nI hope that helps {"word":"no"}',
    'Use {braces} or [lists]: {"word":"hi"}',
    '{"word" like this} {"word":"hi"}',
    '<think>{"word":"no"}</think>{"word":"hi"}',
  ])('parses from %j with no second call', async (reply) => {
    const { model, requests } = await modelWith([reply]);
    expect((await ask(model)).value).toBe('hi');
    expect(requests).toHaveLength(1);
  });

  test('keeps fences and brackets inside its strings', () => {
    const value = { word: '```json\n}"]\\```' };
    expect(replyIn(`\`\`\`\n${JSON.stringify(value)}\n\`\`\``, { kind: 'string' })).toEqual(value);
  });

  test.each([
    ['empty', ''],
    ['cut', '{"actions":[{"type":"a"},{"ty'],
    ['only thoughts', '<think>{"word":"no"}'],
    ['nested without end', `${'{"a":'.repeat(50_000)}1${'}'.repeat(50_000)}`],
  ])('that is %s holds nothing', (_, reply) => expect(replyIn(reply, { kind: 'string' })).toBeUndefined());

  test('that is rejected goes back once with the reason, and both calls count', async () => {
    const { model, requests } = await modelWith([{ wrod: 'hi' }, { word: 'hi' }]);
    expect(await ask(model)).toEqual({ value: 'hi', tokens: { prompt: 200, output: 40 } });
    expect(requests[1].messages.slice(1)).toEqual([
      { role: 'assistant', content: '{"wrod":"hi"}' },
      { role: 'user', content: expect.stringContaining('word is missing') },
    ]);
  });

  test('that is rejected twice is a bad action', async () => {
    const { model, requests } = await modelWith(['No.']);
    await expect(ask(model)).rejects.toMatchObject({ ...failure('bad_action', 'no JSON'), tokens: { prompt: 200 } });
    expect(requests).toHaveLength(2);
  });
});

describe('a call', () => {
  test('that takes too long names the flag', async () => {
    const { model } = await modelWith(() => undefined, { requestTimeoutSecs: 0.05 });
    await expect(ask(model)).rejects.toMatchObject(failure('unavailable', 'Raise --llm-request-timeout'));
  });

  test('that is cancelled closes its request and frees its place', async () => {
    let closed = null;
    const { model } = await modelWith((_, response) => {
      if (closed) return { word: 'next' };
      closed = once(response, 'close');
      response.write('{"done":false}\n');
    });
    const caller = new AbortController();
    const outcome = ask(model, { signal: caller.signal }).catch((error) => error);
    await until(() => closed !== null);
    caller.abort('gone');
    expect(await outcome).toBe('gone');
    await closed;
    expect((await ask(model)).value).toBe('next');
  });
});

describe('the queue', () => {
  test('keeps order, refuses past its bound, and drops a cancelled call', async () => {
    const { model, requests, release } = await heldModel({ maxQueued: 3 });
    const caller = new AbortController();
    const calls = ['a', 'b', 'c', 'd'].map((text) =>
      ask(model, { text, ...(text === 'c' && { signal: caller.signal }) }),
    );
    await expect(ask(model)).rejects.toMatchObject(failure('overloaded', '--llm-max-queued'));
    caller.abort('gone');
    calls.push(ask(model, { text: 'e' }));
    release();
    const outcomes = await Promise.allSettled(calls);
    expect(outcomes.map(({ value, reason }) => value?.value ?? reason)).toEqual(['a', 'b', 'gone', 'd', 'e']);
    expect(requests.map(({ prompt }) => prompt)).toEqual(['a', 'b', 'd', 'e']);
  });

  test('runs as many calls at once as it may, and gives up on one that waits too long', async () => {
    const { model, requests, release } = await heldModel({ maxConcurrent: 2, queueTimeoutSecs: 0.02 });
    const running = [ask(model), ask(model)];
    await until(() => requests.length === 2);
    await expect(ask(model)).rejects.toMatchObject(failure('overloaded', '--llm-queue-timeout'));
    release();
    await Promise.all(running);
    expect(requests).toHaveLength(2);
  });
});

describe('the budget', () => {
  test('stops calls that were already waiting when it ran out', async () => {
    const { model, requests } = await modelWith([{ word: 'hi' }], { tokenLimit: 200, tokenWindowSecs: 3600 });
    const outcomes = await Promise.allSettled([ask(model), ask(model), ask(model)]);
    expect(outcomes.map(({ reason }) => reason?.failure)).toEqual([undefined, undefined, 'over_budget']);
    expect(requests).toHaveLength(2);
  });

  test('comes back as the window slides', () => {
    let now = 0;
    const budget = new TokenBudget(100, 60, () => now);
    budget.spend(60);
    now = 59_999;
    budget.spend(40);
    expect(() => budget.check()).toThrow('The budget of 100 tokens in 60 s is spent.');
    now = 60_000;
    expect(() => budget.check()).not.toThrow();
  });
});
