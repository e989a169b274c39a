import { createContext } from 'preact';
import type { Identity, Links } from '#model';

/** Who has signed in, and where their traces are. */
export const Viewer = createContext<Partial<Identity> & Links>({});
