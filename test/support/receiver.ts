import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

interface Received {
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/** An HTTP server that keeps what it is sent, to stand at the far end of OTLP or a webhook. */
export class Receiver {
  /** The requests that it answered with 200. */
  readonly received: Received[] = [];
  refused = 0;
  mode: 'accept' | 'refuse' | 'hang' = 'accept';
  private readonly server = createServer((request, response) => {
    void text(request).then(
      (body) => {
        if (this.mode === 'accept')
          this.received.push({ path: request.url ?? '', headers: request.headers, body });
        else this.refused++;
        if (this.mode !== 'hang') response.writeHead(this.mode === 'accept' ? 200 : 503).end('{}');
      },
      () => undefined,
    );
  });

  static async start(): Promise<Receiver> {
    const receiver = new Receiver();
    await once(receiver.server.listen(0, '127.0.0.1').unref(), 'listening');
    return receiver;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  json<Body>(path: string): Body[] {
    return this.received.filter((each) => each.path === path).map(({ body }) => JSON.parse(body) as Body);
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }
}
