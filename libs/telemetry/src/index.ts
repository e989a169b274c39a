export * from './log.js';
export * from './tracing.js';
