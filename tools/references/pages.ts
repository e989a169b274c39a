import { cliPage } from './cli.js';
import { manifestsPage } from './manifests.js';
import { settingsPage } from './settings.js';

/** The pages of the manual that are written from the code, by path. */
export const PAGES = {
  'docs/reference/cli.md': cliPage,
  'docs/reference/manifests.md': manifestsPage,
  'docs/reference/settings.md': settingsPage,
};
