import { type Cancel, type Clock, messageOf, sleep, SystemClock } from '#model';
import { hasStatus, InvalidAnswer } from './kube-error.js';
import { requireRoom, sizeOf } from './list.js';
import type { ListWatch, WatchEvent } from './list-watch.js';

interface Versioned {
  name: string;
  uid: string;
  resourceVersion: string;
}

export interface ReflectorEvents<Item> {
  /** No `item` means that it is gone. */
  changed(name: string, item: Item | undefined, before: Item | undefined): void;
  /** What to cache in place of a new version of an item, for what can be known only by comparing the two. */
  compare?(item: Item, before: Item | undefined): Item;
  /** `problem` has changed. */
  health(): void;
  /** Runs before each list, and keeps it from happening by throwing. */
  verify?(): Promise<void>;
}

/** A write of our own that the watch has not shown by then means that the watch is behind. */
const ECHO_LIMIT = 5000;
const BACK_OFF = { least: 250, most: 10_000 };
export const CONNECTING = 'its first list is on its way';

const isNewer = (a: string, b: string) => BigInt(a) > BigInt(b);

/** Keeps a cache of one collection current, by a list and then one watch at a time, and knows when it is not. */
export class Reflector<Item extends Versioned> {
  private readonly cache = new Map<string, Item>();
  /** The size of all that is cached, which a watch could otherwise grow without end. */
  private bytes = 0;
  private readonly sizes = new Map<string, number>();
  /** What was offered while a list was on its way, and so may be newer than that list. */
  private readonly offered = new Set<string>();
  private readonly stopping = new AbortController();
  private attempt = new AbortController();
  /** How far the watch has come. Unset, the next attempt lists. */
  private version?: string;
  private echo?: { version: string; sentAt: number; cancel: Cancel };
  private waiters: (() => void)[] = [];
  private trouble: string | undefined = CONNECTING;
  /** The last watch was invalid, so the next counts as healthy only after a valid line or a proper end. */
  private distrusted = false;
  private proven = 0;

  constructor(
    private readonly source: ListWatch<Item>,
    private readonly events: ReflectorEvents<Item>,
    private readonly clock: Clock = new SystemClock(),
  ) {}

  get items(): ReadonlyMap<string, Item> {
    return this.cache;
  }

  /** Why the cache may be out of date, if there is reason to think so. */
  get problem(): string | undefined {
    return this.trouble;
  }

  start(): void {
    void this.run();
  }

  stop(): void {
    this.stopping.abort();
    this.attempt.abort();
    this.echo?.cancel();
    this.wakeWaiters();
  }

  /** Takes an object from a direct answer, so that the next decision need not wait for the watch to bring it. */
  offer(item: Item): void {
    if (this.version === undefined) this.offered.add(item.name);
    if (this.version === undefined || isNewer(item.resourceVersion, this.version)) this.put(item);
  }

  /** Takes the answer to a write. When the watch shows that write, it has shown all that came before it was sent. */
  wrote(item: Item, sentAt: number): void {
    this.offer(item);
    if (this.version === undefined) return;
    if (!isNewer(item.resourceVersion, this.version)) this.proven = Math.max(this.proven, sentAt);
    else
      this.echo ??= {
        version: item.resourceVersion,
        sentAt,
        cancel: this.clock.after(ECHO_LIMIT, () => this.relist()),
      };
  }

  /** Makes sure that the cache has everything up to `age` milliseconds ago, by listing again if nothing else shows it. */
  async confirm(age: number): Promise<void> {
    const needed = this.clock.now() - age;
    if (this.proven < needed && this.echo && this.echo.sentAt >= needed)
      await Promise.race([this.nextNews(), sleep(this.clock, age / 4)]);
    while (this.proven < needed && this.isHealthy) await this.relistAndWait();
  }

  /** Resolves once a list has come or has failed. That may be one that was on its way already. */
  async relistAndWait(): Promise<void> {
    this.relist();
    if (this.isHealthy) await this.nextNews();
  }

  relist(): void {
    if (this.version === undefined) return;
    this.version = undefined;
    this.attempt.abort();
  }

  private get isHealthy(): boolean {
    return !this.trouble && !this.stopping.signal.aborted;
  }

  /** Resolves when the cache is next shown to be current, or `problem` changes, or the reflector stops. */
  private nextNews(): Promise<void> {
    return new Promise((resolve) => this.waiters.push(resolve));
  }

  private wakeWaiters(): void {
    for (const wake of this.waiters.splice(0)) wake();
  }

  private report(problem: string | undefined): void {
    if (problem === this.trouble) return;
    this.trouble = problem;
    this.events.health();
    this.wakeWaiters();
  }

  private put(item: Item): void {
    const before = this.cache.get(item.name);
    if (before && !isNewer(item.resourceVersion, before.resourceVersion)) return;
    this.store(item, before);
  }

  private store(received: Item, before: Item | undefined): void {
    const item = this.events.compare?.(received, before) ?? received;
    const size = sizeOf(item);
    this.bytes += size - (this.sizes.get(item.name) ?? 0);
    this.sizes.set(item.name, size);
    this.cache.set(item.name, item);
    this.events.changed(item.name, item, before);
  }

  private drop(name: string): void {
    const before = this.cache.get(name);
    this.bytes -= this.sizes.get(name) ?? 0;
    this.sizes.delete(name);
    if (this.cache.delete(name)) this.events.changed(name, undefined, before);
  }

  private reach(version: string, provenAt?: number): void {
    this.version = version;
    const echoed =
      this.echo && (provenAt !== undefined || !isNewer(this.echo.version, version)) ? this.echo : undefined;
    if (echoed) {
      echoed.cancel();
      this.echo = undefined;
    }
    const proof = provenAt ?? echoed?.sentAt;
    if (proof === undefined) return;
    this.proven = Math.max(this.proven, proof);
    this.wakeWaiters();
  }

  private async list(signal: AbortSignal): Promise<string> {
    await this.events.verify?.();
    const startedAt = this.clock.now();
    this.offered.clear();
    const { items, resourceVersion } = await this.source.list(signal);
    const listed = new Map(items.map((item) => [item.name, item]));
    for (const [name, cached] of this.cache) {
      if (this.offered.has(name) && isNewer(cached.resourceVersion, resourceVersion))
        listed.set(name, cached);
      else if (!listed.has(name)) this.drop(name);
    }
    for (const item of listed.values()) {
      // Otherwise the list is the truth even where its versions are lower, as after a restore of etcd.
      const before = this.cache.get(item.name);
      if (before?.resourceVersion !== item.resourceVersion) this.store(item, before);
    }
    this.reach(resourceVersion, startedAt);
    return resourceVersion;
  }

  private take(event: WatchEvent<Item>): void {
    if (event.type === 'BOOKMARK') {
      this.reach(event.resourceVersion);
      return;
    }
    const { item } = event;
    if (event.type !== 'DELETED') this.put(item);
    else if (this.cache.get(item.name)?.uid === item.uid) this.drop(item.name);
    requireRoom(this.source.path, this.cache.size, this.bytes);
    this.reach(item.resourceVersion);
  }

  private trust(): void {
    this.distrusted = false;
    this.report(undefined);
  }

  private async watch(version: string, signal: AbortSignal): Promise<void> {
    try {
      await this.source.watch(version, signal, {
        opened: () => {
          if (!this.distrusted) this.trust();
        },
        event: (event) => {
          this.take(event);
          this.trust();
        },
      });
    } catch (error) {
      this.distrusted ||= error instanceof InvalidAnswer;
      throw error;
    }
    if (!signal.aborted) this.trust();
  }

  private async run(): Promise<void> {
    let pause = BACK_OFF.least;
    while (!this.stopping.signal.aborted) {
      const { signal } = (this.attempt = new AbortController());
      const startedAt = this.clock.now();
      try {
        await this.watch(this.version ?? (await this.list(signal)), signal);
      } catch (error) {
        if (signal.aborted) continue;
        // After any break the cache is trusted again only once it has been listed.
        this.version = undefined;
        this.report(
          hasStatus(error, 410)
            ? 'its watch fell too far behind, and it is being listed again'
            : messageOf(error),
        );
      }
      if (this.clock.now() - startedAt > BACK_OFF.most && !this.trouble) {
        pause = BACK_OFF.least;
        continue;
      }
      await sleep(this.clock, pause, this.stopping.signal);
      pause = Math.min(pause * 2, BACK_OFF.most);
    }
  }
}
