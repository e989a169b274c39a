import { readdirSync, readFileSync } from 'node:fs';

const root = new URL('../../', import.meta.url);

export interface Excerpt {
  /** The file, and for part of one its line. */
  name: string;
  text: string;
}

export const filesIn = (folder: string, ending: RegExp): Excerpt[] =>
  readdirSync(new URL(folder, root), { recursive: true, encoding: 'utf8' })
    .filter((name) => ending.test(name))
    .map((name) => fileAt(`${folder}/${name}`));

export const fileAt = (name: string): Excerpt => ({ name, text: readFileSync(new URL(name, root), 'utf8') });

export const manual = (): Excerpt[] => [fileAt('README.md'), ...filesIn('docs', /\.md$/)];

export const blocksIn = ({ name, text }: Excerpt, language: string): Excerpt[] =>
  [...text.matchAll(new RegExp(`^ *\`\`\`${language}\n(.*?)^ *\`\`\``, 'gms'))].map((found) => ({
    name: `${name}:${text.slice(0, found.index).split('\n').length}`,
    text: found[1] ?? '',
  }));
