import { Sandbox } from '#sandbox';
import { OUT_OF_THE_WAY, percentile, Rig, type Row, seconds, timed } from './rig.js';

/** The whole command with its defaults, from the start of its process to its exit. */
export async function runOnHundred(): Promise<Row[]> {
  const sandbox = await Sandbox.start();
  try {
    const cluster = await sandbox.addCluster('real');
    await cluster.nodes.addMany(100);
    const times = await Rig.with(async ({ drover }) => {
      await drover.addCluster(cluster, OUT_OF_THE_WAY);
      const run = async () => {
        const { code, stdout, stderr } = await drover.cli('run --clusters all --nodes all -- echo hello');
        if (code !== 0 || !stdout.startsWith('100 nodes, exit 0')) throw new Error(stdout + stderr);
      };
      const each: number[] = [];
      for (let round = 0; round < 5; round++) each.push(await timed(run));
      return each;
    });
    const median = percentile(times, 0.5);
    return [
      {
        work: '`drover run` on 100 nodes whose pods end at once',
        target: 'under 5 s',
        measured: `${seconds(median)}, the median of 5; ${seconds(times[0] ?? NaN)} in a new process`,
        met: median < 5000,
      },
    ];
  } finally {
    await sandbox.stop();
  }
}
