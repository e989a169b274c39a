import { createHash } from 'node:crypto';
import { type BootcTraits, INSTALLED_IMAGE, withBootc } from '../../../libs/sandbox/src/nodes/bootc.js';
import type { Host } from '../world/host.js';
import { manifest } from './stage.js';

export const POOL = 'ImagePool/os';
export const INSTALLED = INSTALLED_IMAGE.digest;

export const digestNamed = (name: string): string =>
  `sha256:${createHash('sha256').update(name).digest('hex')}`;
export const [A, B, C] = [digestNamed('a'), digestNamed('b'), digestNamed('c')];

export const pool = (digest: string, spec: object = {}, key = POOL): string =>
  manifest(key, { image: { ref: `registry.example.com/os@${digest}` }, ...spec });

export const booted = (host: Host): string => withBootc(host, (state) => state.booted.digest);
export const staged = (host: Host): string | undefined => withBootc(host, (state) => state.staged?.digest);

export function giveTraits(host: Host, traits: BootcTraits): void {
  withBootc(host, (state) => (state.traits = traits));
}
