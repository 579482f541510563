import { expect } from 'vitest';
import { objectShape, STRING } from '../../src/model/shape.ts';

export const SHAPE = objectShape({ word: STRING });

/** Asks `model` for `{ word }`, and resolves to the word and its cost. */
export function ask(model, { text = 'Say a word.', ...overrides } = {}) {
  return model.ask({
    messages: [{ role: 'user', content: text }],
    shape: SHAPE,
    accept(reply) {
      if (typeof reply.word !== 'string') throw new Error('word is missing');
      return reply.word;
    },
    maxTokens: 64,
    temperature: 0.3,
    signal: new AbortController().signal,
    ...overrides,
  });
}

/** What a failed call rejects with. */
export function failure(kind, text) {
  return { failure: kind, message: expect.stringContaining(text) };
}
