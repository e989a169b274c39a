import { readFile } from 'node:fs/promises';
import { Engine } from '#engine';
import { DroverError, messageOf, millis } from '#model';
import { createLog, startTelemetry } from '#telemetry';
import { createApi } from './api.js';
import { readSettings } from './settings.js';
import { encryptionKeys, redisAddress } from './settings/storage.js';

export interface Server {
  url: string;
  stop(): Promise<void>;
}

/** The build bundles the runner into one script beside the compiled apps. */
const RUNNER = new URL('../../../runner.mjs', import.meta.url);

/** Starts one replica: the engine, and the API over it. */
export async function startServer(
  env: NodeJS.ProcessEnv,
  listen: { host: string; port: number },
): Promise<Server> {
  const settings = readSettings(env);
  const log = createLog(settings.DROVER_LOG_LEVEL);
  const telemetry = await startTelemetry(env);
  const engine = await Engine.start({
    redis: redisAddress(settings),
    encryptionKeys: () => encryptionKeys(settings),
    plugins: settings.DROVER_EXEC_PLUGINS,
    tokenLifetime: millis(settings.DROVER_CLUSTER_TOKEN_LIFETIME),
    runner: { script: await readFile(RUNNER, 'utf8'), image: settings.DROVER_RUNNER_IMAGE },
    targets: settings.DROVER_TARGETS,
    leaseDuration: millis(settings.DROVER_LEASE),
    secondPerson: settings.DROVER_SECOND_PERSON,
    tags: {
      interval: millis(settings.DROVER_TAG_INTERVAL),
      plainHttp: settings.DROVER_PLAIN_HTTP_REGISTRIES,
    },
    telemetry,
    settings,
    log,
  });
  const api = await createApi(engine, settings, log, telemetry).catch(async (error: unknown) => {
    await engine.stop();
    throw error;
  });
  const stop = async () => {
    await api.close();
    await engine.stop();
    await telemetry.stop();
  };
  try {
    await api.listen(listen.port, listen.host);
  } catch (error) {
    await stop();
    throw new DroverError(
      'conflict',
      `Cannot listen on ${listen.host}:${listen.port}: ${messageOf(error)}. Choose another address with --listen.`,
    );
  }
  const url = await api.getUrl();
  engine.observer.alerts.start(url);
  return { url, stop };
}
