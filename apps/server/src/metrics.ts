import type { FastifyInstance } from 'fastify';
import type { Telemetry } from '#telemetry';
import type { AccessGuard } from './access.js';
import type { Settings } from './settings.js';

/** Serves /metrics, and counts every request by its route's pattern, so that no name becomes a label. */
export function serveMetrics(
  http: FastifyInstance,
  telemetry: Telemetry,
  guard: AccessGuard,
  settings: Settings,
): void {
  http.addHook('onResponse', ({ method, routeOptions }, { statusCode }, done) => {
    telemetry.instruments.httpRequests.add(1, {
      method,
      route: routeOptions.url ?? 'none',
      code: String(statusCode),
    });
    done();
  });
  http.get('/metrics', async (request, reply) => {
    if (settings.DROVER_METRICS_ACCESS === 'viewer')
      await guard.admit(request, { role: 'viewer', limited: false });
    return reply.type('text/plain; version=0.0.4; charset=utf-8').send(await telemetry.scrape());
  });
}
