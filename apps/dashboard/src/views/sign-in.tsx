import { useState } from 'preact/hooks';
import { ApiError, messageOf, request, session } from '../api.js';
import { Failure } from '../parts/states.js';

export function SignIn() {
  const [token, setToken] = useState('');
  const [error, setError] = useState<string>();
  const submit = (event: Event) => {
    event.preventDefault();
    request('whoami', {}, token.trim()).then(
      () => session.set(token.trim()),
      (failure: unknown) =>
        setError(
          failure instanceof ApiError && failure.status === 401
            ? 'This token is not valid, or has expired.'
            : messageOf(failure),
        ),
    );
  };
  return (
    <main>
      <form class="card sign-in" onSubmit={submit}>
        <h1 class="brand">
          <img src="icon.svg" alt="" /> Drover
        </h1>
        <label>
          Token
          <input
            type="password"
            required
            autoFocus
            value={token}
            onInput={({ currentTarget }) => setToken(currentTarget.value)}
          />
        </label>
        <Failure>{error}</Failure>
        <button class="primary">Sign in</button>
        <p class="muted">
          Use one from <code>drover token create</code>, or the file <code>admin-token</code> in the server's
          data folder. It is kept in this tab only.
        </p>
      </form>
    </main>
  );
}
