import type { TaskEnd } from '#sandbox';
import type { TestCluster, Witnessed } from '../../support/index.js';

const CHANGES_HOST = /^(reboot|script-run|package-(run|interrupt)|bootc-(stage|apply|discard))$/;

/** Gives a cluster's hosts the runner's receipts, and returns a growing list of the work that they really do. */
export function witnessHosts({ nodes: { actions } }: TestCluster): Witnessed[] {
  const witnessed: Witnessed[] = [];
  const receipts = new Map<string, TaskEnd>();
  for (const [action, act] of [...actions].filter(([name]) => CHANGES_HOST.test(name))) {
    actions.set(action, async (request, host, pod) => {
      const { intent } = request;
      const receipt = receipts.get(intent);
      if (receipt) return receipt;
      const end = await act(request, host, pod);
      const reboots = 'reboot' in end;
      // A reboot gets none, so that only its boot ID stands between a second pod and a second reboot.
      if (!reboots) receipts.set(intent, end);
      const revision = Number(pod.metadata?.resourceVersion);
      witnessed.push({ type: 'host', node: host.name, intent, action, reboots, revision, time: Date.now() });
      return end;
    });
  }
  return witnessed;
}
