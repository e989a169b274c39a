import type { Connection, KubeRequest } from './connection.js';

interface ListPage<Raw> {
  metadata: { resourceVersion: string; continue?: string };
  items: Raw[] | null;
}

export interface Collection<Raw, Item> extends Pick<KubeRequest, 'path' | 'query' | 'node'> {
  trim: (raw: Raw) => Item;
}

/** A consistent list, trimmed page by page so that the whole of it is never in memory. */
export async function list<Raw, Item>(
  connection: Connection,
  { path, query, node, trim }: Collection<Raw, Item>,
  signal?: AbortSignal,
): Promise<{ items: Item[]; resourceVersion: string }> {
  const items: Item[] = [];
  for (let next: string | undefined; ;) {
    const page = await connection.send<ListPage<Raw>>({
      path,
      query: { ...query, limit: 500, continue: next },
      node,
      signal,
    });
    items.push(...(page.items ?? []).map(trim));
    next = page.metadata.continue;
    if (!next) return { items, resourceVersion: page.metadata.resourceVersion };
  }
}
