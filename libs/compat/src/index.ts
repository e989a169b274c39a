import type { Converter } from '#kinds';

/** The manifests of other tools that Drover reads. */
export const converters: readonly Converter[] = [];
