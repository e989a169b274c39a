import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import { DroverError } from '#model';

const CIPHER = 'aes-256-gcm';
const TAG = { authTagLength: 16 };

const idOf = (secret: Buffer) => createHash('sha256').update(secret).digest('hex').slice(0, 8);

/** Encrypts credentials for the store, as `v1.KEY-ID.NONCE.TAG.TEXT`. */
export class Vault {
  /** The keys are asked for at each use, so they may change. The first encrypts, and any decrypts. */
  constructor(private readonly keys: () => Buffer[]) {}

  private get first(): Buffer {
    const [secret] = this.keys();
    if (!secret) throw new DroverError('unavailable', 'There is no encryption key.');
    return secret;
  }

  isCurrent(sealed: string): boolean {
    return sealed.split('.')[1] === idOf(this.first);
  }

  hasKeyOf(sealed: string): boolean {
    return this.keys().some((secret) => idOf(secret) === sealed.split('.')[1]);
  }

  /** The text is bound to its owner, so one cluster's credential cannot be moved under another's name. */
  seal(owner: string, text: string): string {
    const [secret, nonce] = [this.first, randomBytes(12)];
    const cipher = createCipheriv(CIPHER, secret, nonce, TAG).setAAD(Buffer.from(owner));
    const sealed = Buffer.concat([cipher.update(text, 'utf8'), cipher.final()]);
    return [
      'v1',
      idOf(secret),
      ...[nonce, cipher.getAuthTag(), sealed].map((part) => part.toString('base64url')),
    ].join('.');
  }

  open(owner: string, sealed: string): string {
    const [, id, ...parts] = sealed.split('.');
    const [nonce = Buffer.of(), tag = Buffer.of(), text = Buffer.of()] = parts.map((part) =>
      Buffer.from(part, 'base64url'),
    );
    const secret = this.keys().find((each) => idOf(each) === id);
    try {
      const decipher = createDecipheriv(CIPHER, secret ?? this.first, nonce, TAG)
        .setAAD(Buffer.from(owner))
        .setAuthTag(tag);
      return Buffer.concat([decipher.update(text), decipher.final()]).toString('utf8');
    } catch {
      const why = secret ? 'is damaged' : 'was encrypted with another DROVER_ENCRYPTION_KEY';
      throw new DroverError(
        'conflict',
        `The stored credential of ${owner} ${why}. Give it again with "drover cluster set ${owner} --kubeconfig FILE".`,
      );
    }
  }
}
