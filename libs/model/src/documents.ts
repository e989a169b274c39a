import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { Composer, CST, type Document, isMap, isNode, isScalar, LineCounter, Parser } from 'yaml';
import type { z } from 'zod';
import { DroverError, messageOf } from './errors.js';

export const LIMITS = { bytes: 2 * 1024 * 1024, documents: 500, depth: 32, aliases: 1000 };

export type Path = readonly PropertyKey[];

/** One YAML or JSON document, which can say where in its file a field stands. */
export interface SourceDocument {
  value: unknown;
  locate(path: Path): string;
}

export interface Finding {
  path: Path;
  message: string;
}

export function decodeText(bytes: Uint8Array, file: string): string {
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new DroverError('invalid', `${file}: is not UTF-8 text. Save it as UTF-8.`);
  }
}

function lineOf(document: Document, lines: LineCounter, path: Path): number {
  for (let length = path.length; length > 0; length--) {
    const parent = document.getIn(path.slice(0, length - 1), true);
    const found = isMap(parent)
      ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path[length - 1])?.key
      : document.getIn(path.slice(0, length), true);
    if (isNode(found) && found.range) return lines.linePos(found.range[0]).line;
  }
  return lines.linePos(document.contents?.range?.[0] ?? 0).line;
}

/** Depth is checked on the tokens, because composing a document recurses. */
function* shallowTokens(text: string, lines: LineCounter, file: string): Generator<CST.Token> {
  for (const token of new Parser(lines.addNewLine).parse(text)) {
    if (token.type === 'document') {
      CST.visit(token, (_item, path) => {
        if (path.length > LIMITS.depth)
          throw new DroverError('invalid', `${file}: is nested deeper than ${LIMITS.depth} levels.`);
      });
    }
    yield token;
  }
}

/** The parser puts what it quotes of the text after a colon. */
const unquoted = (error: unknown) => messageOf(error).split(/(?<=\S): |\n/)[0] ?? '';

/** What pasting from a page or a chat leaves in a file, and the parser's own words would not point to. */
function pastingFault(text: string): string {
  if (/^```/m.test(text)) return '. Remove the Markdown fence (```) around it.';
  if (/^\s*\/[/*]/m.test(text)) return '. Comments start with #, and not with // or /*.';
  return /(^ *|:)\u00a0/m.test(text) ? '. Replace its no-break spaces (U+00A0) with plain ones.' : '';
}

/** Reads every non-empty document of a YAML or JSON file. Errors give a line but never quote it: it may hold a secret. */
export function readDocuments(text: string, file: string): SourceDocument[] {
  if (Buffer.byteLength(text) > LIMITS.bytes)
    throw new DroverError('too-large', `${file}: is larger than ${LIMITS.bytes / 2 ** 20} MiB.`);
  const lines = new LineCounter();
  const documents: SourceDocument[] = [];
  for (const document of new Composer({ merge: true, logLevel: 'error' }).compose(
    // YAML counts a lone CR as a line break, and the parser does not.
    shallowTokens(text.replace(/\r(?!\n)/g, '\n'), lines, file),
  )) {
    const [error] = [...document.errors, ...document.warnings];
    if (error)
      throw new DroverError(
        'invalid',
        `${file}:${lines.linePos(error.pos[0]).line}: ${unquoted(error)}${pastingFault(text)}`,
      );
    const locate = (path: Path) => `${file}:${lineOf(document, lines, path)}`;
    let value: unknown;
    try {
      value = document.toJS({ maxAliasCount: LIMITS.aliases });
      // An alias inside its own anchor makes a value that never ends, which this refuses.
      JSON.stringify(value);
    } catch (cause) {
      throw new DroverError('invalid', `${locate([])}: ${unquoted(cause)}`);
    }
    if (value !== null) documents.push({ value, locate });
    if (documents.length > LIMITS.documents)
      throw new DroverError('too-large', `${file}: has more than ${LIMITS.documents} documents.`);
  }
  return documents;
}

/** Flattens zod's issues. Of a union's branches, only the one that the value was meant for has anything useful to say. */
export function findingsOf(issues: readonly z.core.$ZodIssue[], at: Path = []): Finding[] {
  return issues.flatMap((issue): Finding[] => {
    const path = [...at, ...issue.path];
    if (issue.code === 'unrecognized_keys') {
      const messages = issue.message.split('\n');
      return issue.keys.map((key, index) => ({
        path: [...path, key],
        message: messages[index] ?? issue.message,
      }));
    }
    if (issue.code === 'invalid_key') return findingsOf(issue.issues, path);
    if (issue.code === 'invalid_union') {
      const wrongType = (inner: z.core.$ZodIssue) =>
        inner.path.length === 0 && (inner.code === 'invalid_type' || inner.code === 'invalid_value');
      const meant = issue.errors.find((branch) => !branch.some(wrongType));
      if (meant) return findingsOf(meant, path);
    }
    return [
      {
        path,
        message: issue.message.replace(/^Invalid input: expected \w+, received undefined$/, 'is required'),
      },
    ];
  });
}

export function describeFinding({ path, message }: Finding): string {
  const field = path.map((part) => (typeof part === 'number' ? `[${part}]` : `.${String(part)}`)).join('');
  return field ? `${field.replace(/^\./, '')}: ${message}` : message;
}
