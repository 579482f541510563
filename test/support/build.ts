import { execSync } from 'node:child_process';

/** Type errors are `npm run typecheck`'s to report. NETGET_SKIP_BUILD=1 saves the wait where dist is up to date. */
export default function build() {
  if (process.env.NETGET_SKIP_BUILD) return;
  execSync('npx tsc -p tsconfig.build.json --noCheck && npx tsx scripts/bundle.ts', { stdio: 'inherit' });
}
