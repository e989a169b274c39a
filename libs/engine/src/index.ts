export type { Caller } from './control.js';
export { Engine, type EngineOptions } from './engine.js';
