import { expect, test } from 'vitest';
import { certificatesByName, MAX_ISSUED } from '../../src/transport/certificates-by-name.ts';
import { issueCertificate } from '../../src/transport/local-ca.ts';

async function counting() {
  const identity = await issueCertificate({ commonName: 'a.test', names: ['a.test'], validityDays: 1 });
  const issued = [];
  const issue = async (name) => {
    issued.push(name);
    return identity;
  };
  return { issued, contextFor: certificatesByName({ given: new Map([['*.given.test', identity]]), issue }, undefined) };
}

test('a name is issued once, until newer ones push it out', async () => {
  const { issued, contextFor } = await counting();
  await Promise.all([contextFor('first.test'), contextFor('FIRST.test')]);
  expect(issued).toEqual(['first.test']);
  for (let count = 0; count < MAX_ISSUED; count++) await contextFor(`n${count}.test`);
  await contextFor('n0.test');
  await contextFor('first.test');
  expect(issued.slice(MAX_ISSUED)).toEqual([`n${MAX_ISSUED - 1}.test`, 'first.test']);
});

test('a wildcard stands for exactly one label', async () => {
  const { issued, contextFor } = await counting();
  for (const name of ['a.given.test', 'given.test', 'a.b.given.test']) await contextFor(name);
  expect(issued).toEqual(['given.test', 'a.b.given.test']);
});

test('nothing is issued for what is not a host name', async () => {
  const { issued, contextFor } = await counting();
  for (const name of ['*.test', 'a b', 'a..b', 'a\n', 'x'.repeat(64)]) expect(await contextFor(name)).toBeUndefined();
  expect(issued).toEqual([]);
});
