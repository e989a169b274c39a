import { converters } from '#compat';
import { readManifests } from '#kinds';
import { DroverError } from '#model';

/** Reads one manifest as `drover apply --clusters all` would. */
export function read(manifest: object) {
  const files = [{ name: 'given.json', text: JSON.stringify(manifest) }];
  const { resources, warnings } = readManifests(files, { converters, clusters: 'all' });
  return { resource: resources[0], warnings };
}

export function refusalOf(manifest: object): string {
  try {
    return `accepted as ${read(manifest).resource?.kind ?? ''}`;
  } catch (error) {
    if (error instanceof DroverError) return error.causes.join('\n');
    throw error;
  }
}
