import { setTimeout as sleep } from 'node:timers/promises';
import { Semaphore } from 'async-mutex';
import pThrottle from 'p-throttle';
import { type Dispatcher, request } from 'undici';
import { messageOf, type Transition } from '#model';
import { createDispatcher } from '#net';
import { forEachLine, TooLarge, wholeText } from './answer-body.js';
import type { Endpoint } from './endpoint.js';
import { InvalidAnswer, KubeError, refusal } from './kube-error.js';
import { tlsAdvice } from './tls.js';

/** The node that a request is made for, in whose trace it belongs. By default that is the trace of its current change. */
export interface RequestSubject {
  node?: string;
  /** The change that it prepares, which the node may not have begun. */
  commit?: number;
  /** The step that it tells of, which the node may have left behind. */
  transition?: Transition;
}

export interface KubeRequest extends RequestSubject {
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  contentType?: string;
  signal?: AbortSignal;
}

export interface RequestRecord extends RequestSubject {
  method: string;
  path: string;
  /** 0 when no answer came. */
  status: number;
  start: number;
  end: number;
}

export interface ConnectionOptions {
  qps: number;
  /** For a whole request, in milliseconds. */
  timeout?: number;
  onRequest?: (record: RequestRecord) => void;
}

/**
 * Escapes what Go's encoder does. The API server runs a JSON Patch `test` on the encoded bytes, so a value with a
 * plain `<`, as in a task's error message, would never equal itself.
 */
const encode = (body: unknown) =>
  JSON.stringify(body).replace(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

export const requestLine = ({ method = 'GET', path }: KubeRequest): string => `${method} ${path}`;

/** HTTP with one API server: kept-alive connections, time-outs, a rate limit, Retry-After and the size of answers. */
export class Transport {
  private readonly dispatcher: Dispatcher;
  private readonly closing = new AbortController();
  private readonly turn: () => Promise<void>;
  private readonly largeAnswers = new Semaphore(2);
  private readonly timeout: number;
  private notBefore = 0;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly options: ConnectionOptions,
  ) {
    const { tls, proxy } = endpoint;
    this.timeout = options.timeout ?? 15_000;
    this.dispatcher = createDispatcher({ tls, proxy, keepAliveTimeout: 60_000 });
    this.turn = pThrottle({ limit: Math.floor(options.qps), interval: 1000, signal: this.closing.signal })(
      () => Promise.resolve(),
    );
  }

  /** Until when the API server has asked to be left alone. */
  get throttledUntil(): number {
    return this.notBefore;
  }

  /** Sends a request and reads its answer, all within `limit`. */
  private async exchange<Result>(
    call: KubeRequest,
    limit: number,
    read: (body: Dispatcher.ResponseData['body']) => Promise<Result>,
  ): Promise<Result> {
    const { method = 'GET', path, query = {}, body, contentType = 'application/json' } = call;
    while (this.notBefore > Date.now())
      await sleep(this.notBefore - Date.now(), undefined, { signal: this.closing.signal });
    await this.turn();
    const what = requestLine(call);
    const search = new URLSearchParams(
      Object.entries(query).flatMap(([name, value]): [string, string][] =>
        value === undefined ? [] : [[name, String(value)]],
      ),
    );
    const abort = new AbortController();
    const timer = setTimeout(() => abort.abort(new Error(`no answer within ${limit / 1000}s`)), limit);
    const cancel = () => abort.abort();
    call.signal?.addEventListener('abort', cancel);
    const { node, commit, transition } = call;
    const record = { method, path, node, commit, transition, status: 0, start: Date.now() };
    try {
      call.signal?.throwIfAborted();
      const token = await this.endpoint.token?.get();
      const response = await request(`${this.endpoint.server}${path}?${search.toString()}`, {
        method,
        dispatcher: this.dispatcher,
        signal: abort.signal,
        headers: {
          ...this.endpoint.headers,
          ...(token && { authorization: `Bearer ${token}` }),
          'user-agent': 'drover',
          accept: 'application/json, */*',
          'content-type': contentType,
        },
        body: body === undefined ? undefined : encode(body),
      });
      record.status = response.statusCode;
      if (response.statusCode === 401) this.endpoint.token?.refused();
      if (response.statusCode >= 300)
        throw refusal(what, response, await wholeText(response.body, this.largeAnswers).catch(() => ''));
      return await read(response.body);
    } catch (error) {
      if (error instanceof TooLarge) throw new InvalidAnswer(what, error);
      if (!(error instanceof KubeError))
        throw new KubeError(
          0,
          `${what} failed: ${messageOf(error) || 'the connection was refused'}${tlsAdvice(error)}`,
        );
      if (error.retryAfter !== undefined)
        this.notBefore = Math.max(this.notBefore, Date.now() + error.retryAfter * 1000);
      throw error;
    } finally {
      clearTimeout(timer);
      call.signal?.removeEventListener('abort', cancel);
      this.options.onRequest?.({ end: Date.now(), ...record });
    }
  }

  text(call: KubeRequest): Promise<string> {
    return this.exchange(call, this.timeout, (body) => wholeText(body, this.largeAnswers));
  }

  /** Passes on each line of a streamed answer until the server ends it, or fails after `limit` milliseconds. */
  stream(
    call: KubeRequest,
    limit: number,
    onOpen: () => void,
    onLine: (line: string) => void,
  ): Promise<void> {
    return this.exchange(call, limit, async (body) => {
      try {
        onOpen();
        await forEachLine(body, onLine);
      } finally {
        // Left open, it would repeat the error that ends the body with nobody listening, which ends the process.
        body.on('error', () => undefined).destroy();
      }
    });
  }

  async close(): Promise<void> {
    this.closing.abort(new KubeError(0, 'the connection is closed'));
    await this.dispatcher.destroy();
  }
}
