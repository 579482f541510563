import { expect, test } from 'vitest';
import { loginParams } from '../../src/kit/login.ts';
import { parse } from '../../src/kit/parse.ts';
import { checked } from '../../src/kit/vocabulary.ts';

test('does not repeat a password of the wrong type', () => {
  expect(() => parse(checked(loginParams), { users: { ann: 123456 } })).toThrow(
    'users.ann: must be text, not what was given. Put it in quotes',
  );
});
