const KEPT = 8 * 1024;
/** Masking `1` or `on` would garble the output and hide nothing. */
const SHORTEST_SECRET = 4;

/** What the task says. It goes to the pod's log, and its end is kept for the verdict. */
export class Output {
  #tail = '';
  #secrets: string[] = [];

  constructor(private readonly log: (text: string) => void) {}

  get tail(): string {
    return this.#tail;
  }

  /** A verdict has less room than this, so whoever fits it into one says whether it was cut. */
  get forVerdict(): { output?: string } {
    return this.#tail ? { output: this.#tail } : {};
  }

  /** Output is written by the line, so a secret of several lines is masked by the line. */
  hide(secret: string): void {
    const lines = secret.split('\n').map((line) => line.trim());
    this.#secrets.push(...lines.filter(({ length }) => length >= SHORTEST_SECRET));
    this.#secrets.sort((a, b) => b.length - a.length);
  }

  write(text: string): void {
    const masked = this.#secrets.reduce((rest, secret) => rest.replaceAll(secret, '***'), text);
    this.#tail = (this.#tail + masked).slice(-KEPT);
    this.log(masked);
  }

  /** A line of the runner's own. */
  say(line: string): void {
    this.write(`drover: ${line}\n`);
  }
}
