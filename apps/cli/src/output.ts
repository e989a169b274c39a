import { stripVTControlCharacters } from 'node:util';
import Table from 'cli-table3';
import prettyMs from 'pretty-ms';
import { stringify } from 'yaml';

export const FORMATS = ['table', 'json', 'yaml'] as const;
export type Format = (typeof FORMATS)[number];

type Cell = string | number | undefined;

/** Text from hosts and other users must not be able to steer the terminal. */
export const plain = (text: string): string => stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, '');

export const say = (text: string): void => void process.stdout.write(`${plain(text)}\n`);
export const complain = (text: string): void => void process.stderr.write(`${plain(text)}\n`);

export function warn(warnings: Iterable<string>): void {
  for (const warning of new Set(warnings)) complain(`warning: ${warning}`);
}

/** Prints an answer as data, or for `table` as `render` words it. */
export function show(format: Format, value: unknown, render: () => string): void {
  if (format === 'table') say(render());
  else process.stdout.write(format === 'json' ? `${JSON.stringify(value, null, 2)}\n` : stringify(value));
}

const BORDERS = [
  'top',
  'top-mid',
  'top-left',
  'top-right',
  'bottom',
  'bottom-mid',
  'bottom-left',
  'bottom-right',
  'left',
  'left-mid',
  'mid',
  'mid-mid',
  'right',
  'right-mid',
];

export function table(head: string[], rows: Cell[][]): string {
  const chars = { ...Object.fromEntries(BORDERS.map((border) => [border, ''])), middle: '  ' };
  const drawn = new Table({
    head,
    chars,
    style: { head: [], border: [], 'padding-left': 0, 'padding-right': 0 },
  });
  for (const row of rows) drawn.push(row.map((cell) => plain(String(cell ?? '')).replace(/\s+/g, ' ')));
  return drawn.toString().replace(/ +$/gm, '');
}

export const ago = (time: number | undefined): string =>
  time === undefined ? 'never' : `${prettyMs(Math.max(1000, Date.now() - time), { compact: true })} ago`;

export const clock = (time: number): string => new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');
