import { expect, test } from 'vitest';
import { placeholderOffsets, splitStatements } from '../../../src/stores/mysql/statements.ts';

test.for([
  ['select 1; select 2;', ['select 1', 'select 2']],
  ['select \';\', ";", `;`; x', ['select \';\', ";", `;`', 'x']],
  ["select 'a\\';'; x", ["select 'a\\';'", 'x']],
  ['a /* ; */ b -- ;\n# ;\n; c', ['a /* ; */ b -- ;\n# ;', 'c']],
  ['select 1--1; x', ['select 1--1', 'x']],
  ['/*!40101 SET a = 1 */; /*!999999 b */;', ['/*!40101 SET a = 1 */']],
  ['/* only */ -- comments\n ; ;', []],
  ["select 'open; x", ["select 'open; x"]],
])('splits %j', ([sql, statements]) => {
  expect(splitStatements(sql, true)).toEqual(statements);
});

test('a backslash escapes nothing where the mode says so', () => {
  expect(splitStatements("select 'a\\'; x", false)).toEqual(["select 'a\\'", 'x']);
});

test('placeholders are found outside quotes and comments', () => {
  expect(placeholderOffsets("? '?' `?` /* ? */ ? -- ?", true)).toEqual([0, 18]);
});
