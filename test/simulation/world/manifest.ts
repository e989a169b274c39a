/** The manifest of `Kind/name`, for all nodes of all clusters unless `spec` says otherwise. */
export function manifest(key: string, spec: object = {}): string {
  const [kind, name] = key.split('/');
  const everywhere = kind === 'RolloutPolicy' || kind === 'Cluster' ? {} : { clusters: 'all', nodes: 'all' };
  const resource = {
    apiVersion: 'drover.dev/v1',
    kind,
    metadata: { name },
    spec: { ...everywhere, ...spec },
  };
  return `---\n${JSON.stringify(resource)}\n`;
}
