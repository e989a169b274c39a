import { createCipheriv, createDecipheriv, createHash, randomBytes } from 'node:crypto';
import { DroverError } from '#model';

const CIPHER = 'aes-256-gcm';
const TAG = { authTagLength: 16 };

/** Encrypts credentials for the store, as `v1.KEY-ID.NONCE.TAG.TEXT`. */
export class Vault {
  private readonly id: string;

  constructor(private readonly secret: Buffer) {
    this.id = createHash('sha256').update(secret).digest('hex').slice(0, 8);
  }

  /** The text is bound to its owner, so one cluster's credential cannot be moved under another's name. */
  seal(owner: string, text: string): string {
    const nonce = randomBytes(12);
    const cipher = createCipheriv(CIPHER, this.secret, nonce, TAG).setAAD(Buffer.from(owner));
    const sealed = Buffer.concat([cipher.update(text, 'utf8'), cipher.final()]);
    return [
      'v1',
      this.id,
      ...[nonce, cipher.getAuthTag(), sealed].map((part) => part.toString('base64url')),
    ].join('.');
  }

  open(owner: string, sealed: string): string {
    const [, id, ...parts] = sealed.split('.');
    const [nonce = Buffer.of(), tag = Buffer.of(), text = Buffer.of()] = parts.map((part) =>
      Buffer.from(part, 'base64url'),
    );
    try {
      const decipher = createDecipheriv(CIPHER, this.secret, nonce, TAG)
        .setAAD(Buffer.from(owner))
        .setAuthTag(tag);
      return Buffer.concat([decipher.update(text), decipher.final()]).toString('utf8');
    } catch {
      const why = id === this.id ? 'is damaged' : 'was encrypted with another DROVER_ENCRYPTION_KEY';
      throw new DroverError(
        'conflict',
        `The stored credential of ${owner} ${why}. Give it again with "drover cluster set ${owner} --kubeconfig FILE".`,
      );
    }
  }
}
