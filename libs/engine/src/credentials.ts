import type { Fleet } from '#core';
import { type ClusterApi, renewableLife, requestToken } from '#kube';
import { type Cluster, type KubeContext, writeKubeContext } from '#model';
import type { Vault } from '#store';
import type { Caller, Control } from './control.js';

/** When a token of Drover's own account is to be replaced. Two thirds of its life are left to ride out an outage. */
export function renewalTime(context: KubeContext): number {
  const life = renewableLife(context);
  return life ? life.from + (life.until - life.from) / 3 : Infinity;
}

/** Keeps stored credentials fresh: their tokens, and their encryption. */
export class Credentials {
  constructor(
    private readonly control: Control,
    private readonly vault: Vault,
    private readonly lifetime: number,
  ) {}

  private async renewed(api: ClusterApi, name: string, { cluster }: KubeContext): Promise<string> {
    const token = await requestToken(api.connection, this.lifetime);
    return this.vault.seal(name, writeKubeContext({ cluster, user: { token } }));
  }

  /** A credential as it is to be stored. A short-lived token is swapped at once, which proves that renewal works. */
  async seal(api: ClusterApi, name: string, context: KubeContext): Promise<string> {
    const life = renewableLife(context);
    return life && life.until - life.from < this.lifetime
      ? this.renewed(api, name, context)
      : this.vault.seal(name, writeKubeContext(context));
  }

  /** Leaves alone a credential that someone has replaced since `read`. */
  async renew(api: ClusterApi, read: Fleet, { name }: Cluster, context: KubeContext): Promise<void> {
    const sealed = await this.renewed(api, name, context);
    await this.control.transact({ author: 'drover' }, (transaction) => {
      if (transaction.fleet.state.credentials.get(name) === read.state.credentials.get(name))
        transaction.put({ credentials: { [name]: sealed } });
    });
  }

  /** Encrypts every credential with the first key, so that the others can be dropped. Returns how many it changed. */
  rekey(caller: Caller): Promise<number> {
    return this.control.transact(caller, (transaction) => {
      const stale = [...transaction.fleet.state.credentials].filter(
        ([, text]) => !this.vault.isCurrent(text),
      );
      for (const [name, sealed] of stale)
        transaction.put({ credentials: { [name]: this.vault.seal(name, this.vault.open(name, sealed)) } });
      transaction.audit('rekey', `credentials encrypted again: ${stale.length}`);
      return stale.length;
    });
  }
}
