import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { serve } from '../support/engine.ts';
import { output, PYTHON } from './peers.ts';

const runScript = (name, argument) => output(PYTHON, [fileURLToPath(new URL(name, import.meta.url)), argument]);
const connecting = (port) => ['--no-defaults', '-h127.0.0.1', `-P${port}`, '-uu'];

test('Alembic migrates, and SQLAlchemy reflects, creates, reads, updates and deletes', async () => {
  const { port } = await serve({ protocol: 'mysql' });
  expect(await runScript('orm_migration.py', `mysql+pymysql://u@127.0.0.1:${port}/shop`)).toBe('ok\n');
});

test("Django's migrations run forwards and backwards", async () => {
  const { port } = await serve({ protocol: 'mysql' });
  expect(await runScript('django_migration.py', String(port))).toBe('ok\n');
});

test('what mysqldump takes from one server makes the same database in another', async () => {
  const [first, second] = [await serve({ protocol: 'mysql' }), await serve({ protocol: 'mysql' })];
  const input = `create database shop; use shop;
    create table makers (id int auto_increment primary key, name varchar(20) not null unique comment 'it''s') auto_increment=5;
    create table goods (maker int references makers (id) on delete cascade, price decimal(6,2) default 1 check (price > 0),
      picture blob, size enum('s','l'), made datetime(3), details json, twice int as (maker * 2), flags bit(3));
    create view dear as select name, price from goods join makers on id = maker where price > 2;
    insert into makers (name) values ('Émile\\n''s'), ('');
    insert into goods values (5, 2.5, x'00ff27', 'l', '2024-01-02 03:04:05.678', '{"a": "\\\\""}', default, 5), (6, 1, '', null, null, null, default, null);`;
  await output('mariadb', connecting(first.port), { input });
  const options = ['--skip-comments', '--hex-blob', '--routines', '--events', '--databases', 'shop'];
  const dump = await output('mysqldump', [...connecting(first.port), ...options]);
  expect(dump).toContain('0x00FF27');
  await output('mariadb', connecting(second.port), { input: dump });
  expect(await output('mysqldump', [...connecting(second.port), '--single-transaction', ...options])).toBe(dump);
  expect(await output('mariadb', [...connecting(second.port), '-Ne', 'select * from shop.dear'])).toBe(
    "Émile\\n's\t2.50\n",
  );
});
