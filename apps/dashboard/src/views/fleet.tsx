import { useEffect, useRef, useState } from 'preact/hooks';
import type { Alert, ClusterStatus, NodeTile, RolloutStatus } from '#model';
import { list, path } from '../api.js';
import { useLive } from '../live.js';
import { ClusterLink } from '../parts/links.js';
import { NodeMap } from '../parts/node-map.js';
import { Empty, Failure, Loaded } from '../parts/states.js';
import { Health, labelsOf } from './cluster.js';
import { isInFlight, RolloutTable } from './rollouts.js';

/** Only a card near the screen loads and draws its nodes, so the page costs the same in any size of fleet. */
function ClusterCard({ cluster }: { cluster: ClusterStatus }) {
  const { name, health, reason, nodes } = cluster;
  const card = useRef<HTMLElement>(null);
  const [near, setNear] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) => setNear(entries.at(-1)?.isIntersecting ?? false), {
      rootMargin: '300px',
    });
    if (card.current) observer.observe(card.current);
    return () => observer.disconnect();
  }, []);
  const tiles = useLive(
    async () => (near ? list<NodeTile>(path`clusters/${name}/nodes`) : undefined),
    [near],
    name,
  );
  return (
    <article class="card cluster" ref={card}>
      <header>
        <h3>
          <ClusterLink name={name} />
        </h3>
        <span class="muted grow">{labelsOf(cluster)}</span>
        <Health of={cluster} />
      </header>
      <Failure>{health === 'Unreachable' ? `Shown as last seen: ${reason ?? ''}` : tiles.error}</Failure>
      <NodeMap cluster={name} size={nodes} tiles={tiles.value} />
    </article>
  );
}

function Figure({ label, value, note }: { label: string; value: number; note: string }) {
  return (
    <div class="card figure">
      <span class="muted">{label}</span>
      <strong>{value.toLocaleString()}</strong>
      <span class="muted">{note}</span>
    </div>
  );
}

export function FleetView({ alerts }: { alerts: Alert[] }) {
  const live = useLive(
    () => Promise.all([list<ClusterStatus>('clusters'), list<RolloutStatus>('rollouts')]),
    [],
  );
  const [filter, setFilter] = useState('');
  return (
    <Loaded live={live}>
      {([clusters, rollouts]) => {
        if (clusters.length === 0)
          return (
            <Empty title="No clusters yet">
              Add one with <code>drover cluster add NAME --kubeconfig FILE</code>.
            </Empty>
          );
        const moving = rollouts.filter(isInFlight);
        const sum = (read: (cluster: ClusterStatus) => number) =>
          clusters.reduce((total, each) => total + read(each), 0);
        const shown = clusters.filter((cluster) =>
          `${cluster.name} ${labelsOf(cluster)}`.includes(filter.trim()),
        );
        return (
          <>
            <h1 class="unseen">Fleet</h1>
            <div class="figures">
              <Figure
                label="Clusters"
                value={clusters.length}
                note={`${sum(({ health }) => Number(health === 'Unreachable'))} unreachable`}
              />
              <Figure
                label="Nodes"
                value={sum(({ nodes }) => nodes)}
                note={`${sum(({ unavailable }) => unavailable)} unavailable`}
              />
              <Figure
                label="Rollouts in flight"
                value={moving.length}
                note={`${moving.filter(({ phase }) => phase === 'Halted').length} halted`}
              />
              <Figure
                label="Alerts firing"
                value={alerts.length}
                note={`${alerts.filter(({ severity }) => severity === 'critical').length} critical`}
              />
            </div>
            {moving.length > 0 && <RolloutTable rollouts={moving} />}
            <header class="heading">
              <h2 class="grow">Clusters</h2>
              <input
                type="search"
                aria-label="Filter clusters"
                placeholder="Filter by name or label"
                onInput={({ currentTarget }) => setFilter(currentTarget.value)}
              />
            </header>
            {shown.length === 0 && (
              <Empty title="No cluster matches">Try part of a name, or a label as key=value.</Empty>
            )}
            <div class="clusters">
              {shown.map((cluster) => (
                <ClusterCard key={cluster.name} cluster={cluster} />
              ))}
            </div>
          </>
        );
      }}
    </Loaded>
  );
}
