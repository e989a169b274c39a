export type ErrorCode =
  | 'invalid'
  | 'unauthenticated'
  | 'forbidden'
  | 'not-found'
  | 'conflict'
  | 'too-large'
  | 'too-fast'
  | 'cluster-unreachable'
  | 'unavailable';

/** A failure that a user can act on. Its message is safe to show: it never holds a credential. */
export class DroverError extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    /** One line for each cause, when there are several. */
    readonly causes: readonly string[] = [],
  ) {
    super(message);
  }
}

export const messageOf = (error: unknown): string =>
  typeof error === 'object' && error !== null && 'message' in error ? String(error.message) : String(error);
