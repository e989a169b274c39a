import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ifPresent, TaskFailure } from './failure.js';
import { type Host, locate } from './host.js';

export const STATE_FOLDER = '/var/lib/drover';
const KEPT_MS = 30 * 24 * 60 * 60 * 1000;

export interface Receipt {
  v: 1;
  exitCode?: number;
  details?: unknown;
}

function parse(text: string): Partial<Receipt> | null {
  try {
    return JSON.parse(text) as Partial<Receipt> | null;
  } catch {
    return null;
  }
}

/** What one intent has finished on this host, a file for each piece of work. Use them under the host lock. */
export class Receipts {
  readonly #all: string;
  readonly #folder: string;

  constructor(host: Host, intent: string) {
    this.#all = locate(host, `${STATE_FOLDER}/receipts`);
    this.#folder = join(this.#all, `intent-${encodeURIComponent(intent)}`);
  }

  /** The file of a receipt, in a folder that exists. */
  file(key: string): string {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    return join(this.#folder, `${encodeURIComponent(key)}.json`);
  }

  read(key: string): Receipt | undefined {
    const file = this.file(key);
    const text = ifPresent(() => readFileSync(file, 'utf8'));
    // A power cut leaves an empty file, and may have lost the work with it.
    if (!text) return undefined;
    const receipt = parse(text);
    if (receipt?.v === 1) return { ...receipt, v: 1 };
    throw new TaskFailure(
      `The receipt "${key}" under ${STATE_FOLDER}/receipts is damaged or from a newer Drover, so its work was not run again.`,
    );
  }

  write(key: string, content: Omit<Receipt, 'v'> = {}): void {
    writeFileSync(this.file(key), JSON.stringify({ v: 1, ...content }), { flush: true });
  }

  forget(key: string): void {
    rmSync(this.file(key), { force: true });
  }

  /** Removes the receipts of other intents that are long past any deadline. */
  prune(now: number): void {
    for (const name of ifPresent(() => readdirSync(this.#all)) ?? []) {
      const folder = join(this.#all, name);
      if (folder !== this.#folder && statSync(folder).mtimeMs < now - KEPT_MS)
        rmSync(folder, { recursive: true });
    }
  }
}
