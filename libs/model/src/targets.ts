import { z } from 'zod';
import { fields, Name } from './fields.js';

/** An address that gates and hooks may call. Only the server's settings name these, so no manifest can. */
export const Target = fields({
  name: Name,
  url: z
    .url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL', abort: true })
    .refine(
      (url) => !new URL(url).username && !new URL(url).password,
      'must hold no user or password, which would not be sent; give an Authorization header',
    ),
  headers: z
    .record(z.string().regex(/^[\w-]+$/), z.string().regex(/^[\x20-\x7e]*$/, 'must be printable ASCII'))
    .optional(),
});
export type Target = z.infer<typeof Target>;

/** What a gate's or hook's webhook answers. */
export const WebhookReply = z.object({ ok: z.boolean(), message: z.string().optional() });
