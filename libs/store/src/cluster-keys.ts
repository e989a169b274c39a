import { key } from './database.js';

/** Each cluster's summary, and its owner's last sign of life, by cluster name. */
export const SUMMARIES = key('summaries');
export const HEARTBEATS = key('pulses');

export const clusterKeys = (cluster: string) => ({
  lease: key('cluster', cluster, 'lease'),
  reports: key('cluster', cluster, 'reports'),
  /** The ids of `reports`, in order, for paging. */
  ids: key('cluster', cluster, 'ids'),
  grants: key('cluster', cluster, 'grants'),
  launched: key('cluster', cluster, 'launched'),
  inventory: key('cluster', cluster, 'inventory'),
});
