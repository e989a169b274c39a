import { type Count, millis, type RolloutSettings, type Selector } from '#model';
import type { Kind } from '../kind.js';

export interface WavePolicy {
  name: string;
  clusters: Selector;
  maxClusters: Count;
  soak: number;
  approval: boolean;
}

/** A `rollout` block with its defaults filled in and its durations in milliseconds. */
export interface Policy {
  waves: WavePolicy[];
  maxNodes: Count;
  halt: { degradedPerCluster: Count; haltedClusters: Count; degradedInFleet?: Count };
  timeouts: { drain: number; start: number; task: number; reboot: number };
  settle: number;
}

export function resolvePolicy(settings: RolloutSettings, kind: Kind): Policy {
  const { waves = [], maxNodes = '10%', halt, timeouts, settle } = settings;
  return {
    waves: waves.map((wave) => ({
      ...wave,
      maxClusters: wave.maxClusters ?? 1,
      soak: millis(wave.soak ?? '0s'),
      approval: wave.approval ?? false,
    })),
    maxNodes,
    halt: { degradedPerCluster: 1, haltedClusters: 1, ...halt },
    timeouts: {
      drain: millis(timeouts?.drain ?? '30m'),
      start: millis(timeouts?.start ?? '5m'),
      task: millis(timeouts?.task ?? '1h'),
      reboot: millis(timeouts?.reboot ?? '10m'),
    },
    settle: millis(settle ?? (kind.work ? '60s' : '0s')),
  };
}
