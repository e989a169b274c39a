export type { Caller } from './control.js';
export { Engine } from './engine.js';
export type { FleetEvent } from './observer/event-stream.js';
export { TOKEN_PREFIX } from './service/tokens.js';
