import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PeerFault } from '../../src/wire/fault.ts';
import { parseXml, textIn, writeXml } from '../../src/wire/xml.ts';

test('what is written reads back, whatever its text and namespaces', () => {
  const text = fc.string({ unit: fc.constantFrom(...'<>&"\'\r\n\t a;#é😀'), minLength: 1 });
  const name = fc.constantFrom('a', 'é-1');
  const attributes = fc.array(fc.record({ space: text, name, value: text }), { maxLength: 2 });
  const element = (children) => fc.record({ space: fc.oneof(text, fc.constant('')), name, attributes, children });
  const tree = element(fc.array(element(fc.array(text, { maxLength: 1 })), { maxLength: 3 }));
  fc.assert(
    fc.property(tree, (root) => void expect(parseXml(writeXml(root))).toEqual(root)),
    { seed: 1 },
  );
});

test('prefixes, comments, CDATA and references are read', () => {
  const root = parseXml(
    '\ufeff<?xml version="1.0"?><p:a xmlns:p=\'u\'><!-- <x> --><b>&lt;&#x41;&#66;<![CDATA[&<]]></b></p:a>\n',
  );
  expect([root.space, textIn(root, 'b')]).toEqual(['u', '<AB&<']);
});

test.for([
  '',
  '<a>',
  '<a></b>',
  '<a/><a/>',
  '<p:a/>',
  '<a>&x;</a>',
  '<a>&</a>',
  '<!DOCTYPE a [<!ENTITY x "y">]><a/>',
  '<a>'.repeat(99),
])('%j is refused', (text) => expect(() => parseXml(text)).toThrow(PeerFault));
