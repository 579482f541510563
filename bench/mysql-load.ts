// Times the MySQL store's bulk load, and some queries on the rows.
import type { SeedColumn } from '../src/stores/data/seed.ts';
import { mysqlStore } from '../src/stores/mysql/store.ts';

const COLUMNS: SeedColumn[] = [
  { name: 'id', type: 'integer', primaryKey: true, counts: true },
  { name: 'name', type: 'text' },
  { name: 'price', type: 'decimal', size: 10, scale: 2 },
  { name: 'day', type: 'date' },
  { name: 'sold', type: 'boolean' },
];

async function time(label: string, work: () => Promise<unknown>, repeats = 1): Promise<void> {
  const start = performance.now();
  for (let done = 0; done < repeats; done++) await work();
  console.log(`${label}: ${((performance.now() - start) / repeats).toFixed(2)} ms`);
}

for (const length of [100_000, 1_000_000]) {
  const store = mysqlStore.create({ maxBytes: 1e9, warn: console.warn });
  const rows = Array.from({ length }, (_, at) => [`${at + 1}`, `name ${at}`, `${at % 1000}.25`, '2024-01-02', 'true']);
  await time(`load ${length} rows`, () =>
    store.fill([{ kind: 'table', source: 'bench', name: 't', columns: COLUMNS, rows }]),
  );
  const session = store.session({
    connectionId: 1,
    user: 'u',
    host: 'h',
    foundRows: false,
    storeIsOn: () => true,
    queryMs: 60_000,
    lockMs: 1000,
  });
  await session.logIn(undefined);
  const query = async (sql: string): Promise<void> => {
    const result = await session.query(sql);
    if (result.kind === 'error') throw new Error(result.message);
  };
  for (const [sql, repeats] of [
    ['select * from t where id = 5000', 3000],
    ["insert into t (name) values ('x')", 3000],
    ["select * from t where name = 'NAME 5'", 1],
    ['select sum(price) from t', 1],
    ['select * from t', 1],
  ] as const) {
    await time(`  ${sql}`, () => query(sql), repeats);
  }
  await store.close();
}
