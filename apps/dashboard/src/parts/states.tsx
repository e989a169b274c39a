import type { ComponentChildren } from 'preact';
import type { Live } from '../live.js';

export function Empty({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Failure({ children }: { children: string | undefined }) {
  return children === undefined ? null : (
    <p role="alert" class="notice degraded">
      {children}
    </p>
  );
}

/** Shows what was loaded, under the reason if it could not be loaded again. */
export function Loaded<Value>({
  live,
  children,
}: {
  live: Live<Value>;
  children: (value: Value) => ComponentChildren;
}) {
  const { value, error } = live;
  return (
    <>
      <Failure>{error}</Failure>
      {value === undefined ? !error && <p class="muted">Loading…</p> : children(value)}
    </>
  );
}

export function Warnings({ of }: { of: string[] }) {
  return of.map((warning) => (
    <p key={warning} class="notice waiting">
      {warning}
    </p>
  ));
}

export function Table({ head, children }: { head: string[]; children: ComponentChildren }) {
  return (
    <div class="card table">
      <table>
        <thead>
          <tr>
            {head.map((title) => (
              <th key={title}>{title}</th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}
