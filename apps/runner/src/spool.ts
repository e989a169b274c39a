import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { StringDecoder } from 'node:string_decoder';

const BLOCK = 64 * 1024;

/**
 * A file that a command writes and the runner follows. With a pipe, the command would die of SIGPIPE half-way if the
 * runner were killed, and a daemon that it started would keep the runner waiting.
 */
export class Spool {
  readonly fd: number;
  readonly #decoder = new StringDecoder();
  #offset: number;
  #unfinished = '';

  constructor(
    file: string,
    private readonly onLines: (text: string) => void,
  ) {
    this.fd = openSync(file, 'a+', 0o600);
    this.#offset = fstatSync(this.fd).size;
  }

  /** Passes on the whole lines written since the last call. */
  drain(): void {
    const { size } = fstatSync(this.fd);
    // `echo > /dev/stderr` opens the file anew and empties it.
    if (size < this.#offset) this.#offset = 0;
    const block = Buffer.allocUnsafe(BLOCK);
    while (this.#offset < size) {
      const length = readSync(this.fd, block, 0, BLOCK, this.#offset);
      if (length === 0) return;
      this.#offset += length;
      const text = this.#unfinished + this.#decoder.write(block.subarray(0, length));
      const end = text.lastIndexOf('\n') + 1 || (text.length > BLOCK ? text.length : 0);
      this.#unfinished = text.slice(end);
      if (end > 0) this.onLines(text.slice(0, end));
    }
  }

  close(): void {
    this.drain();
    if (this.#unfinished) this.onLines(`${this.#unfinished}\n`);
    closeSync(this.fd);
  }
}
