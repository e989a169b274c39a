import { parseArgs } from 'node:util';
import { z } from 'zod';
import { type Outcome, runSeed } from './seeds.js';

const USAGE = 'Usage: npm run simulate -- [--seeds N] [--from N] [--seconds N] | --seed N [--no-shrink]';

function describe({ plan, world, faults }: Outcome): string {
  let time = 0;
  const steps = plan.steps.map(({ after, action }) => `${(time += after) / 1000}s ${JSON.stringify(action)}`);
  const fleet = JSON.stringify({ clusters: plan.clusters, storm: plan.storm, thorough: plan.thorough });
  return ['Plan', fleet, ...steps, '', 'Journal', ...world.transcript(), '', ...faults].join('\n');
}

function replay(seed: number, shrink: boolean): boolean {
  const outcome = runSeed(seed, shrink);
  console.log(describe(outcome));
  return outcome.faults.length === 0;
}

function sweep(from: number, most: number, seconds = Infinity): boolean {
  let [count, failed, writes] = [0, 0, 0];
  for (; count < most && process.uptime() < seconds; count++) {
    const seed = from + count;
    const { world, faults } = runSeed(seed);
    writes += world.writes;
    if (faults.length === 0) continue;
    failed++;
    console.log(`seed ${seed}: ${faults[0] ?? ''}`);
  }
  console.log(`${count} seeds, ${writes} writes, ${failed} failed, in ${process.uptime().toFixed(0)}s.`);
  if (failed > 0) console.log('Shrink and replay one with: npm run simulate -- --seed N');
  return failed === 0;
}

const whole = z.coerce.number().int().min(1);
const { values } = parseArgs({
  options: {
    seeds: { type: 'string' },
    from: { type: 'string' },
    seconds: { type: 'string' },
    seed: { type: 'string' },
    'no-shrink': { type: 'boolean' },
  },
});
const options = z
  .object({
    seeds: whole.default(1000),
    from: whole.default(1),
    seconds: whole.optional(),
    seed: whole.optional(),
  })
  .safeParse(values).data;
if (!options) console.error(USAGE);
const passed =
  options &&
  (options.seed
    ? replay(options.seed, !values['no-shrink'])
    : sweep(options.from, options.seeds, options.seconds));
process.exitCode = passed ? 0 : 1;
