import { execFileSync } from 'node:child_process';
import { createHash, createSign, randomUUID, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer as createPlainServer, type RequestListener, type Server } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { hashSync } from 'bcryptjs';
import { Child, freePort } from '#sandbox';

export const LOGIN = { username: 'robot', password: 'correct-horse-battery' };
export const AUTH = Buffer.from(`${LOGIN.username}:${LOGIN.password}`).toString('base64');
export const dockerConfig = (hosts: string[], auth = AUTH): string =>
  JSON.stringify({ auths: Object.fromEntries(hosts.map((host) => [host, { auth }])) });

const OCI = 'application/vnd.oci.image';
const digestOf = (body: string) => `sha256:${createHash('sha256').update(body).digest('hex')}`;

export interface Listener {
  host: string;
  /** The `Authorization` header of each request. */
  shown: (string | undefined)[];
}

/** Debian's docker-registry on loopback, as often as asked. All serve one storage, which `push` fills. */
export class Registries {
  private readonly dir = mkdtempSync(join(tmpdir(), 'drover-registry-'));
  readonly certificateFile = join(this.dir, 'cert.pem');
  private readonly keyFile = join(this.dir, 'key.pem');
  private readonly children = new Map<string, Child>();
  private readonly servers: Server[] = [];
  /** Plain HTTP, and no authentication. */
  open = '';

  get certificate(): string {
    return readFileSync(this.certificateFile, 'utf8');
  }

  async start(): Promise<void> {
    const request =
      'req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
    execFileSync('openssl', [...request.split(' '), '-keyout', this.keyFile, '-out', this.certificateFile], {
      stdio: 'ignore',
    });
    this.open = await this.serve({ tls: false });
  }

  private async serve({ tls = true, auth }: { tls?: boolean; auth?: object }): Promise<string> {
    const host = `127.0.0.1:${await freePort()}`;
    const config = {
      version: '0.1',
      storage: { filesystem: { rootdirectory: join(this.dir, 'storage') } },
      http: { addr: host, tls: tls ? { certificate: this.certificateFile, key: this.keyFile } : undefined },
      auth,
    };
    const file = join(this.dir, `${randomUUID()}.json`);
    writeFileSync(file, JSON.stringify(config));
    const child = new Child('docker-registry', ['serve', file]);
    this.children.set(host, child);
    await child.until(() => child.output.includes('listening on'));
    return host;
  }

  withPassword({ tls = true } = {}): Promise<string> {
    const path = join(this.dir, 'htpasswd');
    writeFileSync(path, `${LOGIN.username}:${hashSync(LOGIN.password, 4)}\n`);
    return this.serve({ tls, auth: { htpasswd: { realm: 'test', path } } });
  }

  /** The token service gives anyone `public/…`, and the rest for `LOGIN`. */
  async withTokens({ tls = true, issuerTls = true } = {}): Promise<{ host: string; issuer: Listener }> {
    const issuer = await this.listen(({ url = '', headers }, response) => {
      const query = new URLSearchParams(url.split('?')[1]);
      const [type, name = '', action] = (query.get('scope') ?? '').split(':');
      const allowed = name.startsWith('public/') || headers.authorization === `Basic ${AUTH}`;
      const access = allowed ? [{ type, name, actions: [action] }] : [];
      response.end(JSON.stringify({ token: this.sign({ iss: 'test', aud: query.get('service'), access }) }));
    }, issuerTls);
    const realm = `${issuerTls ? 'https' : 'http'}://${issuer.host}/token`;
    const token = { realm, service: 'test registry', issuer: 'test', rootcertbundle: this.certificateFile };
    return { host: await this.serve({ tls, auth: { token } }), issuer };
  }

  private sign(claims: object): string {
    const header = {
      typ: 'JWT',
      alg: 'RS256',
      x5c: [new X509Certificate(this.certificate).raw.toString('base64')],
    };
    const signed = [header, { ...claims, exp: Math.floor(Date.now() / 1000) + 600 }]
      .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
      .join('.');
    return `${signed}.${createSign('RSA-SHA256').update(signed).sign(readFileSync(this.keyFile), 'base64url')}`;
  }

  /** A server of the test's own, for what a sound registry never does. */
  async listen(handle: RequestListener, tls = true): Promise<Listener> {
    const shown: Listener['shown'] = [];
    const server = tls
      ? createServer({ cert: this.certificate, key: readFileSync(this.keyFile) })
      : createPlainServer();
    server.on('request', (request, response) => {
      shown.push(request.headers.authorization);
      handle(request, response);
    });
    this.servers.push(server.listen(0, '127.0.0.1'));
    await once(server, 'listening');
    return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, shown };
  }

  private async send(method: string, url: string, type: string, body?: string): Promise<Response> {
    const response = await fetch(new URL(url, `http://${this.open}`), {
      method,
      headers: { 'content-type': type },
      body,
    });
    if (!response.ok) throw new Error(`${method} ${url}: ${response.status} ${await response.text()}`);
    return response;
  }

  private async putManifest(
    repository: string,
    tag: string,
    manifest: { mediaType: string } & Record<string, unknown>,
  ) {
    const { mediaType } = manifest;
    const body = JSON.stringify({ schemaVersion: 2, ...manifest });
    const { headers } = await this.send('PUT', `/v2/${repository}/manifests/${tag}`, mediaType, body);
    return { mediaType, size: body.length, digest: headers.get('docker-content-digest') ?? '' };
  }

  /** Points a tag at a new image, which has no layers. */
  async push(repository: string, tag: string, architecture = 'amd64') {
    const body = JSON.stringify({ architecture, os: 'linux', author: randomUUID() });
    const config = { mediaType: `${OCI}.config.v1+json`, size: body.length, digest: digestOf(body) };
    const { headers } = await this.send('POST', `/v2/${repository}/blobs/uploads/`, 'text/plain');
    await this.send(
      'PUT',
      `${headers.get('location') ?? ''}&digest=${config.digest}`,
      'application/octet-stream',
      body,
    );
    return this.putManifest(repository, tag, { mediaType: `${OCI}.manifest.v1+json`, config, layers: [] });
  }

  async pushIndex(repository: string, tag: string, architectures: string[]) {
    const manifests = [];
    for (const architecture of architectures)
      manifests.push({
        ...(await this.push(repository, architecture, architecture)),
        platform: { os: 'linux', architecture },
      });
    const { digest } = await this.putManifest(repository, tag, {
      mediaType: `${OCI}.index.v1+json`,
      manifests,
    });
    return { digest, platforms: manifests.map((each) => each.digest) };
  }

  async kill(host: string): Promise<void> {
    await this.children.get(host)?.kill();
  }

  async stop(): Promise<void> {
    for (const server of this.servers) server.close().closeAllConnections();
    await Promise.all([...this.children.keys()].map((host) => this.kill(host)));
    rmSync(this.dir, { recursive: true });
  }
}
