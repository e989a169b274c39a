import { writeFile } from 'node:fs/promises';
import { PAGES } from './pages.js';

for (const [path, write] of Object.entries(PAGES)) await writeFile(path, write());
