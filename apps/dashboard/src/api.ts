import type { ApiProblem, Page } from '#model';

const TOKEN = 'drover-token';

export class ApiError extends Error {
  constructor(
    /** 0 when no answer came. */
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The token is kept for this tab alone, and goes when the tab does. */
export const session = {
  get token(): string | null {
    return sessionStorage.getItem(TOKEN);
  },
  set(token: string | null): void {
    if (token === null) sessionStorage.removeItem(TOKEN);
    else sessionStorage.setItem(TOKEN, token);
    dispatchEvent(new Event('session'));
  },
};

/** A tag for templates, which keeps each name in a path to one segment. */
export const path = (parts: TemplateStringsArray, ...names: (string | number)[]): string =>
  String.raw(parts, ...names.map(encodeURIComponent));

/** Addresses are relative, so the dashboard also works under a proxy's prefix. */
export async function request(
  route: string,
  init: RequestInit = {},
  token = session.token,
): Promise<Response> {
  const headers = { authorization: `Bearer ${token ?? ''}`, 'content-type': 'application/json' };
  const response = await fetch(`v1/${route}`, {
    signal: AbortSignal.timeout(30_000),
    ...init,
    headers,
  }).catch(() => {
    throw new ApiError(0, 'The server cannot be reached.');
  });
  if (response.ok) return response;
  if (response.status === 401 && token === session.token) session.set(null);
  const problem = (await response.json().catch(() => ({}))) as Partial<ApiProblem>;
  throw new ApiError(response.status, problem.detail ?? `The server answered ${response.status}.`);
}

export const get = async <Body>(route: string): Promise<Body> =>
  (await request(route)).json() as Promise<Body>;

export const post = async <Body>(route: string, body: object): Promise<Body> =>
  (await request(route, { method: 'POST', body: JSON.stringify(body) })).json() as Promise<Body>;

/** Every page of a list. */
export async function list<Item>(route: string, query: Record<string, string> = {}): Promise<Item[]> {
  const items: Item[] = [];
  for (const search = new URLSearchParams({ ...query, limit: '1000' }); ;) {
    const page = await get<Page<Item>>(`${route}?${search.toString()}`);
    items.push(...page.items);
    if (page.next === undefined) return items;
    search.set('cursor', page.next);
  }
}
