import { execSync } from 'node:child_process';

/** Type errors are `npm run typecheck`'s to report. */
export default function build() {
  execSync('npx tsc -p tsconfig.build.json --noCheck && npx tsx scripts/bundle.ts', { stdio: 'inherit' });
}
