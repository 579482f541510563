import { expect, test } from 'vitest';
import { choicesIn } from '../../src/planner/choices.ts';
import { planned, says } from './planning.ts';

const post = (body) => ({ method: 'POST', body });
const header = (name, value) => ({ headers: { [name]: value } });

test.for([
  ['if the query parameter size is big', 'size', 'big', ['?size=big'], ['?size=bigger']],
  ['only with the header X-Pass: open1', 'X-Pass', 'open1', ['', header('x-pass', 'open1')], ['?X-Pass=open1']],
  [
    'only with the bearer token t0k',
    'token',
    't0k',
    ['', header('authorization', 'Bearer t0k')],
    ['', header('authorization', 'Bearer t0')],
  ],
  ['only when there is a Range header', 'Range', '*', ['', header('range', 'x')], ['']],
  ['if the JSON field cost is over 50', 'cost', '50', ['', post('{"cost":51}')], ['', post('{"cost":50}')]],
  ['if the JSON field cost is at least 50', 'cost', '50', ['', post('{"cost":50}')], ['', post('{}')]],
  ['if mode is not dry', 'mode', 'dry', ['?mode=wet'], ['', post('{"mode":"dry"}')]],
  ['if mode is dry', 'mode', 'dry', ['', post('{"mode":"dry"}')], ['?mode=wet']],
])('code reads where an input is, and how it is compared: %s', async ([words, input, is, ...requests]) => {
  const { action, serve, ollama } = await planned(`HTTP on port 0: /a says "yes" ${words}, otherwise "no"`, {
    rules: [
      { when: { path: '/a', input, is }, do: says('yes') },
      { when: { path: '/a' }, do: says('no') },
    ],
  });
  const { url } = await serve(action);
  const answers = requests.map(async ([query, init]) => (await fetch(`${url}/a${query}`, init)).text());
  expect(await Promise.all(answers)).toEqual(['yes', 'no']);
  expect(ollama.requests).toHaveLength(1);
  expect(ollama.requests[0].format.properties.rules.items.properties.when.properties.input.enum).toContain(input);
});

test('a failure for any value of a header is for its absence, where the sentence says so', async () => {
  const { action } = await planned('HTTP: /a is 401 without an X-Pass header', {
    rules: [{ when: { path: '/a', input: 'X-Pass', is: '*' }, do: says('', 401) }],
  });
  expect(action.event_handlers[0].match).toEqual({ path: '/a', 'headers.x-pass': null });
});

test('a sentence with no condition is not taught of inputs', async () => {
  const { ollama } = await planned('HTTP: /a says "yes", other paths are 404', {
    rules: [{ when: { path: '/a' }, do: says('yes') }],
  });
  expect(JSON.stringify(ollama.requests[0])).not.toContain('input');
});

test.for([
  ['answer hello with a wave', 'some text', ['hello', 'hello with a wave', '*']],
  ['say if each line is a palindrome', 'some text', ['*']],
  ['df -h prints "full"', 'some command', ['df -h', '-h', '*']],
  ['the bucket logs holds a.txt', '/name.txt', ['/logs', '/logs/a.txt', '*']],
  ['all paths give a sorry page', '/', ['*']],
  ['the front page says hi', '/', undefined],
])('the choices for a condition come from the sentence: %s', ([sentence, sample, choices]) => {
  expect(choicesIn(sentence, sample)).toEqual(choices);
});
