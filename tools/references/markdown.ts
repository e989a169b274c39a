/** Prose for a table cell. Outside code, `<` would start a tag. */
const cell = (text: string) =>
  text
    .replace(/\s+/g, ' ')
    .replaceAll('|', '\\|')
    .replace(/(`[^`]*`)|</g, (_all, code?: string) => code ?? '&lt;');

export const code = (value: unknown): string =>
  value === undefined || value === ''
    ? ''
    : `\`${typeof value === 'string' ? value : JSON.stringify(value)}\``;

export const table = (head: string[], rows: string[][]): string =>
  [head, head.map(() => '---'), ...rows].map((row) => `| ${row.map(cell).join(' | ')} |`).join('\n');

export const page = (title: string, ...blocks: string[]): string =>
  `${[`# ${title}`, '<!-- Written by "npm run docs" from the code. -->', ...blocks].filter(Boolean).join('\n\n')}\n`;
