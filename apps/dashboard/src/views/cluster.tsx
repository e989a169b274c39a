import { useState } from 'preact/hooks';
import type { ClusterStatus, NodeTile } from '#model';
import { get, list, path } from '../api.js';
import { useLive } from '../live.js';
import { nodePage } from '../parts/links.js';
import { NodeMap } from '../parts/node-map.js';
import { Phase, type Tone, toneOf } from '../parts/phase.js';
import { Empty, Failure, Loaded, Warnings } from '../parts/states.js';

const LISTED = 120;
const PRESSING: Tone[] = ['degraded', 'active', 'excused', 'pending', 'done', 'idle'];
const rank = ({ phase }: NodeTile) => PRESSING.indexOf(toneOf(phase));

export const labelsOf = ({ labels }: ClusterStatus): string =>
  Object.entries(labels)
    .map((label) => label.join('='))
    .join(', ');

/** The API's `Healthy` is about the connection, and would mislead beside a map of degraded nodes. */
export function Health({ of: { health, paused } }: { of: ClusterStatus }) {
  return <Phase of={health !== 'Healthy' ? health : paused ? 'Paused' : 'Connected'} />;
}

export function ClusterView({ name }: { name: string }) {
  const live = useLive(
    () =>
      Promise.all([get<ClusterStatus>(path`clusters/${name}`), list<NodeTile>(path`clusters/${name}/nodes`)]),
    [],
  );
  const [filter, setFilter] = useState('');
  return (
    <Loaded live={live}>
      {([cluster, tiles]) => {
        const found = tiles
          .filter((tile) => tile.name.includes(filter.trim()))
          .sort((a, b) => rank(a) - rank(b));
        return (
          <>
            <header class="heading">
              <h1>{name}</h1>
              <Health of={cluster} />
            </header>
            <p class="facts">
              <span>{cluster.server}</span>
              <span>{labelsOf(cluster)}</span>
              <span>
                {cluster.unavailable} unavailable, where maxUnavailable is {cluster.maxUnavailable}
              </span>
            </p>
            <Failure>{cluster.reason && `Shown as last seen: ${cluster.reason}`}</Failure>
            <Warnings of={cluster.warnings} />
            <div class="card cluster">
              <NodeMap cluster={name} size={cluster.nodes} tiles={tiles} />
            </div>
            <header class="heading">
              <h2 class="grow">Nodes, most pressing first</h2>
              <input
                type="search"
                aria-label="Find a node"
                placeholder="Find a node"
                onInput={({ currentTarget }) => setFilter(currentTarget.value)}
              />
            </header>
            {found.length === 0 && <Empty title="No nodes">None in this cluster has such a name.</Empty>}
            <div class="nodes">
              {found.slice(0, LISTED).map((tile, index) => (
                <a key={index} class="card" href={nodePage(name, tile.name)}>
                  <span class="grow">{tile.name}</span> <Phase of={tile.phase} />
                </a>
              ))}
            </div>
            {found.length > LISTED && (
              <p class="muted">
                And {(found.length - LISTED).toLocaleString()} more, which the search finds.
              </p>
            )}
          </>
        );
      }}
    </Loaded>
  );
}
