import type { NodeCounts } from '#model';

/** Each tone has a shape as well as a colour, drawn in a box of 10 by 10. */
export const SHAPES = {
  done: 'M2 1h6l1 1v6l-1 1H2l-1-1V2z',
  active: 'M5 .8a4.2 4.2 0 1 1 0 8.4a4.2 4.2 0 1 1 0-8.4z',
  degraded: 'M2.2 .4 5 3.2 7.8 .4l1.8 1.8L6.8 5l2.8 2.8-1.8 1.8L5 6.8 2.2 9.6 .4 7.8 3.2 5 .4 2.2z',
  pending: 'M2 1h6l1 1v6l-1 1H2l-1-1V2zM2.2 2.2v5.6h5.6V2.2z',
  excused: 'M1 3.8h8v2.4H1z',
  waiting: 'M5 .8 9.6 9H.4z',
  idle: 'M3.5 3.5h3v3h-3z',
};
export type Tone = keyof typeof SHAPES;

const TONES: Record<Exclude<Tone, 'active'>, string[]> = {
  done: ['Done', 'Complete', 'Finished', 'Ended', 'Healthy', 'Resolved'],
  degraded: ['Degraded', 'Halted', 'Unreachable', 'Critical'],
  pending: ['Pending', 'Connecting'],
  excused: ['Excused', 'Skipped', 'Aborted', 'Superseded'],
  waiting: ['Waiting', 'Paused', 'Partial', 'AwaitingApproval', 'Warning'],
  idle: ['No change'],
};
const toneByPhase = new Map(
  Object.entries(TONES).flatMap(([tone, phases]) => phases.map((phase) => [phase, tone as Tone])),
);

export const toneOf = (phase = 'No change'): Tone => toneByPhase.get(phase) ?? 'active';

export function Shape({ tone }: { tone: Tone }) {
  return (
    <svg class={`shape ${tone}`} viewBox="0 0 10 10" aria-hidden="true">
      <path d={SHAPES[tone]} />
    </svg>
  );
}

export function Phase({ of = 'No change' }: { of?: string }) {
  return (
    <span class={`phase ${toneOf(of)}`}>
      <Shape tone={toneOf(of)} /> {of.replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`)}
    </span>
  );
}

const COUNTED = ['done', 'active', 'degraded', 'excused', 'pending', 'idle'] as const;

/** The counts that are not zero, each beside its shape, so that they are also the legend. */
export function Counts({ of }: { of: Partial<Record<Tone, number>> }) {
  return (
    <span class="counts">
      {COUNTED.filter((tone) => of[tone]).map((tone) => (
        <span key={tone}>
          <Shape tone={tone} /> {of[tone]?.toLocaleString()} {tone === 'idle' ? 'with no change' : tone}
        </span>
      ))}
    </span>
  );
}

export function Progress({ nodes }: { nodes: NodeCounts }) {
  return (
    <div class="progress">
      <div class="bar" aria-hidden="true">
        {COUNTED.map(
          (tone) =>
            tone !== 'idle' &&
            nodes[tone] > 0 && <i key={tone} class={tone} style={{ flexGrow: nodes[tone] }} />,
        )}
      </div>
      {nodes.total > 0 ? <Counts of={nodes} /> : <span class="counts">No nodes</span>}
    </div>
  );
}
